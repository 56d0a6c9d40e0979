//! Makes a picture fit to post. The picture is decoded and encoded again, so that only its pixels are
//! published and none of the file's metadata.
//!
//! This is a crate of its own so that it can be optimised in every build. The codecs are generic, and so are
//! compiled with the settings of the crate that uses them.

mod colours;
mod decode;

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageError, ImageFormat, ImageReader, Rgb, RgbImage};

use self::decode::{Decoded, decode};

/// The most pixels that are decoded, which is a little above what phones take.
pub const MAX_PIXELS: u64 = 52_000_000;
const JPEG_QUALITIES: [u8; 2] = [88, 72];
/// A picture is never shrunk below this many pixels to meet a limit on bytes, since it would show nothing.
const LEAST_PIXELS: u64 = 64 * 64;

/// A picture that is ready to post.
#[derive(Debug)]
pub struct Picture {
    /// Its file.
    pub bytes: Vec<u8>,
    /// `image/png` or `image/jpeg`.
    pub media_type: &'static str,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
}

/// Why a file cannot be posted. Each message is written to follow the file's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It is of another format, or no picture at all.
    #[error("is not a PNG, JPEG or WebP picture")]
    Format,
    /// It cannot be decoded, or only in part.
    #[error("is a damaged picture, or one that was cut short")]
    Damaged,
    /// It has several frames.
    #[error("is an animation, of which only one frame could be posted; use a still picture")]
    Animated,
    /// Its colours cannot be converted to sRGB.
    #[error("has a colour profile that is for print, for HDR or unreadable; use a copy in sRGB")]
    Colours,
    /// It has more than [`MAX_PIXELS`].
    #[error("has more than {} million pixels, or half that at 16 bits a channel", MAX_PIXELS / 1_000_000)]
    TooManyPixels,
    /// No smaller version of it is within the limit.
    #[error("cannot be made small enough")]
    TooLarge,
}

impl From<ImageError> for Error {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Unsupported(_) => Self::Format,
            ImageError::Limits(_) => Self::TooManyPixels,
            _ => Self::Damaged,
        }
    }
}

/// How many pixels the picture in `file` has. Only its header is read.
pub fn pixels_in(file: &[u8]) -> Result<u64, Error> {
    let (width, height) =
        ImageReader::with_format(Cursor::new(file), image::guess_format(file)?).into_dimensions()?;
    Ok(u64::from(width) * u64::from(height))
}

/// The picture in `file`, upright and in sRGB, in at most `max_bytes` and `max_pixels`.
pub fn fit(file: &[u8], max_bytes: usize, max_pixels: u64) -> Result<Picture, Error> {
    let format = image::guess_format(file)?;
    let Decoded { pixels, orientation, profile } = decode(file, format)?;
    let mut picture = within(without_hidden_colours(pixels), max_pixels);
    if let Some(profile) = profile {
        picture = colours::to_srgb(picture, &profile)?;
    }
    picture.apply_orientation(orientation);

    if format != ImageFormat::Jpeg {
        let mut bytes = Vec::new();
        picture.write_with_encoder(PngEncoder::new(&mut bytes))?;
        if bytes.len() <= max_bytes {
            return Ok(Picture {
                bytes,
                media_type: "image/png",
                width: picture.width(),
                height: picture.height(),
            });
        }
    }
    let mut picture = on_white(picture);
    loop {
        let (width, height, mut bytes) = (picture.width(), picture.height(), Vec::new());
        for quality in JPEG_QUALITIES {
            bytes.clear();
            picture.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
            if bytes.len() <= max_bytes {
                return Ok(Picture { bytes, media_type: "image/jpeg", width, height });
            }
        }
        let share = 0.85 * max_bytes as f64 / bytes.len() as f64;
        let pixels = (f64::from(width) * f64::from(height) * share) as u64;
        if pixels < LEAST_PIXELS {
            return Err(Error::TooLarge);
        }
        picture = within(picture, pixels);
    }
}

/// Blanks the colour of every fully transparent pixel. Whatever was erased to transparency would otherwise
/// stay in the file, unseen by the person who approves the picture but recoverable by anyone.
fn without_hidden_colours(picture: DynamicImage) -> DynamicImage {
    if !picture.has_alpha() {
        return picture;
    }
    let mut clear = picture.into_rgba8();
    clear.pixels_mut().filter(|pixel| pixel[3] == 0).for_each(|pixel| pixel.0 = [0; 4]);
    clear.into()
}

fn within(picture: DynamicImage, max_pixels: u64) -> DynamicImage {
    let (width, height) = (f64::from(picture.width()), f64::from(picture.height()));
    // Also keep each side within 65,535 pixels, which is the most that JPEG can hold.
    let scale = (max_pixels as f64 / (width * height)).sqrt().min(f64::from(u16::MAX) / width.max(height));
    if scale >= 1.0 {
        return picture;
    }
    let (width, height) = (((width * scale) as u32).max(1), ((height * scale) as u32).max(1));
    // Use the generic function, which is compiled and so optimised in this crate. The method of
    // `DynamicImage` is compiled in the `image` crate, with that crate's settings.
    match picture.has_alpha() {
        true => image::imageops::thumbnail(&picture.into_rgba8(), width, height).into(),
        false => image::imageops::thumbnail(&picture.into_rgb8(), width, height).into(),
    }
}

/// Puts the picture on a white background, for JPEG, which has no transparency. Merely dropping the alpha
/// channel would show whatever colour the transparent pixels have.
fn on_white(picture: DynamicImage) -> DynamicImage {
    if !picture.has_alpha() {
        return picture.into_rgb8().into();
    }
    let clear = picture.into_rgba8();
    let flat = RgbImage::from_fn(clear.width(), clear.height(), |x, y| {
        let [red, green, blue, alpha] = clear.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8))
    });
    flat.into()
}
