//! The secret check's warnings as text.

/// A line for each warning, to append to a result.
pub(crate) fn appended(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("\nWarning: {warning}.")).collect()
}
