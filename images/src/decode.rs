//! Decodes a picture file. A file that is cut short, animated or too large is refused, and never decoded in
//! part.
//!
//! Two cuts go unnoticed: a progressive JPEG that was given a new end mark, and a WebP that was padded to its
//! stated length.

use std::io::Cursor;

use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage};
use moxcms::ColorProfile;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::{Error, MAX_PIXELS, colours};

/// A file's pixels, and what it says about how to show them.
pub(crate) struct Decoded {
    pub(crate) pixels: DynamicImage,
    /// Which way is up. A camera stores a photograph as its sensor was held, and puts the rotation in the
    /// metadata.
    pub(crate) orientation: Orientation,
    /// `None` for sRGB.
    pub(crate) profile: Option<ColorProfile>,
}

pub(crate) fn decode(file: &[u8], format: ImageFormat) -> Result<Decoded, Error> {
    let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    // A pixel with 16 bits a channel takes twice the memory, so the limit applies to the decoded bytes too.
    if (u64::from(width) * u64::from(height)).max(decoder.total_bytes() / 4) > MAX_PIXELS {
        return Err(Error::TooManyPixels);
    }
    if is_animated(file, format)? {
        return Err(Error::Animated);
    }
    let orientation = decoder.orientation()?;
    let profile = match format {
        ImageFormat::Png => colours::of_png(file)?,
        _ => decoder.icc_profile()?.as_deref().map(colours::of_icc).transpose()?,
    };
    let pixels = match format {
        ImageFormat::Jpeg => {
            drop(decoder);
            whole_jpeg(file, width, height).ok_or(Error::Damaged)?.into()
        }
        ImageFormat::WebP if !is_whole_webp(file) => return Err(Error::Damaged),
        _ => DynamicImage::from_decoder(decoder)?,
    };
    Ok(Decoded { pixels, orientation, profile })
}

fn is_animated(file: &[u8], format: ImageFormat) -> Result<bool, Error> {
    Ok(match format {
        ImageFormat::Png => PngDecoder::with_limits(Cursor::new(file), Limits::default())?.is_apng()?,
        ImageFormat::WebP => WebPDecoder::new(Cursor::new(file))?.has_animation(),
        _ => false,
    })
}

/// Decodes a JPEG, or returns `None` if any of it is missing. The `image` crate fills missing parts with grey
/// and has no setting to prevent that, so its underlying decoder is called directly.
fn whole_jpeg(file: &[u8], width: u32, height: u32) -> Option<RgbImage> {
    let options = DecoderOptions::default()
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    // Stray bytes between the headers are common and spoil nothing, so only the pixels are read strictly.
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options.set_strict_mode(false));
    decoder.decode_headers().ok()?;
    decoder.set_options(decoder.options().set_strict_mode(true));
    RgbImage::from_raw(width, height, decoder.decode().ok()?)
}

/// Whether the file is as long as its header says. This needs a check of its own, because the decoder can
/// accept a file whose last bytes are missing.
fn is_whole_webp(file: &[u8]) -> bool {
    let stated = file.get(4..).and_then(<[u8]>::split_first_chunk);
    stated.is_some_and(|(length, rest)| u64::from(u32::from_le_bytes(*length)) <= rest.len() as u64)
}
