//! Converts a picture to sRGB. We post pictures without a colour profile, and viewers take such a picture for
//! sRGB.

use std::io::Cursor;

use image::DynamicImage;
use moxcms::{
    Chromaticity, CicpProfile, CmsError, ColorPrimaries, ColorProfile, DataColorSpace, Layout,
    TransferCharacteristics, TransformOptions, curve_from_gamma,
};
use png::ScaledFloat;

use crate::Error;

/// The gamma that PNG writers state when they mean sRGB.
const USUAL_GAMMA: f32 = 1.0 / 2.2;

impl From<CmsError> for Error {
    fn from(_: CmsError) -> Self {
        Self::Colours
    }
}

pub(crate) fn of_icc(icc: &[u8]) -> Result<ColorProfile, Error> {
    convertible(ColorProfile::new_from_slice(icc)?)
}

/// The colour profile of a PNG file, or `None` for sRGB. A PNG can state its colours in four ways, of which
/// the first that is present counts: `cICP`, `iCCP`, `sRGB`, and `gAMA` with `cHRM`.
pub(crate) fn of_png(file: &[u8]) -> Result<Option<ColorProfile>, Error> {
    let reader = png::Decoder::new(Cursor::new(file)).read_info().map_err(|_| Error::Damaged)?;
    let info = reader.info();
    if let Some(codes) = &info.coding_independent_code_points {
        let profile = ColorProfile::new_from_cicp(CicpProfile {
            color_primaries: codes.color_primaries.try_into()?,
            transfer_characteristics: codes.transfer_function.try_into()?,
            matrix_coefficients: codes.matrix_coefficients.try_into()?,
            full_range: codes.is_video_full_range_image,
        });
        let is_plain = codes.is_video_full_range_image && profile.is_matrix_shaper();
        return if is_plain { convertible(profile).map(Some) } else { Err(Error::Colours) };
    }
    if let Some(icc) = &info.icc_profile {
        return of_icc(icc).map(Some);
    }
    let gamma = info.gama_chunk.map(ScaledFloat::into_value);
    let gamma = gamma.filter(|gamma| *gamma > 0.0 && (gamma - USUAL_GAMMA).abs() > 0.01);
    if info.srgb.is_some() || gamma.is_none() && info.chrm_chunk.is_none() {
        return Ok(None);
    }
    let mut profile = ColorProfile::new_srgb();
    profile.cicp = None;
    if let Some(stated) = info.chrm_chunk {
        let [white, red, green, blue] = [stated.white, stated.red, stated.green, stated.blue]
            .map(|(x, y)| Chromaticity::new(x.into_value(), y.into_value()));
        profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
    }
    if let Some(gamma) = gamma {
        let curve = Some(curve_from_gamma(1.0 / gamma));
        (profile.red_trc, profile.green_trc, profile.blue_trc) = (curve.clone(), curve.clone(), curve);
    }
    Ok(Some(profile))
}

/// Refuses a profile for print or for HDR, since there is no single right way to show those colours in sRGB.
fn convertible(profile: ColorProfile) -> Result<ColorProfile, Error> {
    use TransferCharacteristics::{Hlg, Smpte2084};
    let is_hdr = profile.cicp.is_some_and(|codes| matches!(codes.transfer_characteristics, Smpte2084 | Hlg));
    let is_for_screens = matches!(profile.color_space, DataColorSpace::Rgb | DataColorSpace::Gray);
    if is_for_screens && !is_hdr { Ok(profile) } else { Err(Error::Colours) }
}

/// `picture`, whose colours are those of `profile`, in sRGB.
pub(crate) fn to_srgb(picture: DynamicImage, profile: &ColorProfile) -> Result<DynamicImage, Error> {
    let width = picture.width() as usize;
    if picture.has_alpha() {
        let mut pixels = picture.into_rgba8();
        convert(&mut pixels, width, Layout::Rgba, profile).map(|()| pixels.into())
    } else {
        let mut pixels = picture.into_rgb8();
        convert(&mut pixels, width, Layout::Rgb, profile).map(|()| pixels.into())
    }
}

fn convert(pixels: &mut [u8], width: usize, layout: Layout, profile: &ColorProfile) -> Result<(), Error> {
    let (srgb, options) = (ColorProfile::new_srgb(), TransformOptions::default());
    if profile.color_space == DataColorSpace::Gray {
        // A grey profile is only a tone curve, so make a table of it and apply that to each colour channel.
        let (greys, mut shown) = (Vec::from_iter(0..=u8::MAX), [0; 3 * 256]);
        profile
            .create_transform_8bit(Layout::Gray, &srgb, Layout::Rgb, options)?
            .transform(&greys, &mut shown)?;
        let values = pixels.chunks_exact_mut(layout.channels()).flat_map(|pixel| &mut pixel[..3]);
        values.for_each(|value| *value = shown[3 * usize::from(*value)]);
        return Ok(());
    }
    let transform = profile.create_transform_8bit(layout, &srgb, layout, options)?;
    let mut before = vec![0; width.max(1) * layout.channels()];
    for row in pixels.chunks_exact_mut(before.len()) {
        before.copy_from_slice(row);
        transform.transform(&before, row)?;
    }
    Ok(())
}
