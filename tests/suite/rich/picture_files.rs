//! A picture goes out as its file shows it, or not at all: whole, still, and in its own colours.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage};
use moltkeeper::FailureKind;
use moltkeeper::sandbox::Service;
use moxcms::ColorProfile;

use super::images::{folder, picture, post};
use crate::support::{World, sentence};

/// What the platform got for each of `files`, or `None` for one that was refused as a bad argument.
async fn posted(files: &[Vec<u8>]) -> Vec<Option<RgbImage>> {
    let mut world = World::with_clock().await;
    let (path, mut results) = (folder(&mut world).join("picture"), Vec::new());
    let agent = world.embed().await;
    for (number, file) in (0..).zip(files) {
        std::fs::write(&path, file).unwrap();
        let reply = agent.keeper().call("engage_post", post("bluesky", &sentence(number), "picture")).await;
        assert!(
            reply.failure.is_none_or(|failure| failure.kind == FailureKind::BadArgument),
            "{}",
            reply.text
        );
        let sent =
            world.sandbox.published(Service::Bluesky).into_iter().find(|post| post.text == sentence(number));
        results.push(sent.map(|post| image::load_from_memory(&post.images[0].bytes).unwrap().into_rgb8()));
    }
    results
}

fn encoded(format: ImageFormat) -> Vec<u8> {
    let mut file = Vec::new();
    picture(64, 64).write_to(&mut Cursor::new(&mut file), format).unwrap();
    file
}

#[tokio::test]
async fn a_file_that_is_cut_short_is_refused() {
    for format in [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::WebP] {
        let whole = encoded(format);
        let (third, nearly_all) = (&whole[..whole.len() / 3], &whole[..whole.len() - 40]);
        // Some programs mend a JPEG by adding its end mark, and a download may leave zeros for the rest.
        let (marked, zeros) =
            ([third, b"\xFF\xD9"].concat(), [third, &vec![0; whole.len() - third.len()]].concat());
        let mut files = vec![third.to_vec(), nearly_all.to_vec(), marked];
        files.extend((format != ImageFormat::WebP).then_some(zeros));
        assert!(posted(&files).await.iter().all(Option::is_none), "{format:?}");
        assert!(posted(&[whole]).await[0].is_some(), "{format:?}");
    }
}

#[tokio::test]
async fn stray_bytes_that_spoil_no_pixel_are_no_damage() {
    let whole = encoded(ImageFormat::Jpeg);
    let padded = [&whole[..20], &[0, 1, 2, 3, 4, 5], &whole[20..], b"trailer"].concat();
    let results = posted(&[whole, padded]).await;
    assert!(results[0].is_some() && results[0] == results[1]);
}

/// A PNG of one colour, with these chunks before its pixels.
fn png_with(chunks: &[(&[u8; 4], &[u8])], frames: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_color(png::ColorType::Rgb);
    if frames > 1 {
        encoder.set_animated(frames, 0).unwrap();
    }
    let mut writer = encoder.write_header().unwrap();
    chunks.iter().for_each(|(kind, data)| writer.write_chunk(png::chunk::ChunkType(**kind), data).unwrap());
    (0..frames).for_each(|_| writer.write_image_data(&BRICK).unwrap());
    writer.finish().unwrap();
    file
}

fn animated_webp() -> Vec<u8> {
    let chunk = |kind: &[u8], data: &[u8]| [kind, &(data.len() as u32).to_le_bytes(), data].concat();
    let (size, still) = ([63, 0, 0, 63, 0, 0], encoded(ImageFormat::WebP));
    let frame = chunk(b"ANMF", &[&[0; 6], &size[..], &[100, 0, 0, 0], &still[12..]].concat());
    let header = chunk(b"VP8X", &[&[2, 0, 0, 0], &size[..]].concat());
    chunk(b"RIFF", &[&b"WEBP"[..], &header, &chunk(b"ANIM", &[0; 6]), &frame, &frame].concat())
}

#[tokio::test]
async fn an_animation_is_refused() {
    let files = [png_with(&[], 2), animated_webp()];
    assert!(files.iter().all(|file| image::load_from_memory(file).is_ok()));
    assert_eq!(posted(&files).await, [None, None]);
}

const BRICK: [u8; 3] = [200, 100, 50];

fn with_profile(pixels: DynamicImage, format: ImageFormat, profile: &[u8]) -> Vec<u8> {
    fn write(pixels: &DynamicImage, mut encoder: impl ImageEncoder, profile: &[u8]) {
        encoder.set_icc_profile(profile.to_vec()).unwrap();
        pixels.write_with_encoder(encoder).unwrap();
    }
    let mut file = Vec::new();
    match format {
        ImageFormat::Jpeg => write(&pixels, JpegEncoder::new_with_quality(&mut file, 100), profile),
        ImageFormat::Png => write(&pixels, PngEncoder::new(&mut file), profile),
        _ => write(&pixels, WebPEncoder::new_lossless(&mut file), profile),
    }
    file
}

fn brick(format: ImageFormat, profile: &[u8]) -> Vec<u8> {
    with_profile(RgbImage::from_pixel(16, 16, Rgb(BRICK)).into(), format, profile)
}

/// The expected colours are worked out from the primaries and curves that the standards give.
#[tokio::test]
async fn colours_are_converted_to_srgb() {
    let (p3, from_p3) = (ColorProfile::new_display_p3().encode().unwrap(), [215, 93, 31]);
    let p3_points = [31_270u32, 32_900, 68_000, 32_000, 26_500, 69_000, 15_000, 6_000].map(u32::to_be_bytes);
    let linear_grey = ColorProfile::new_gray_with_gamma(1.0).encode().unwrap();
    let grey = GrayImage::from_pixel(16, 16, Luma([100]));
    let (files, expected): (Vec<_>, Vec<_>) = [
        (brick(ImageFormat::Jpeg, &p3), from_p3),
        (brick(ImageFormat::Png, &p3), from_p3),
        (brick(ImageFormat::WebP, &p3), from_p3),
        (brick(ImageFormat::Png, &ColorProfile::new_srgb().encode().unwrap()), BRICK),
        (png_with(&[(b"cICP", &[12, 13, 0, 1])], 1), from_p3),
        (png_with(&[(b"cHRM", &p3_points.concat())], 1), from_p3),
        (png_with(&[(b"gAMA", &100_000u32.to_be_bytes())], 1), [229, 168, 122]),
        (png_with(&[(b"gAMA", &45_455u32.to_be_bytes())], 1), BRICK),
        (with_profile(grey.into(), ImageFormat::Jpeg, &linear_grey), [168; 3]),
    ]
    .into_iter()
    .unzip();
    for (number, (shown, expected)) in posted(&files).await.into_iter().zip(expected).enumerate() {
        let shown = shown.unwrap_or_else(|| panic!("case {number} was refused"))[(0, 0)].0;
        assert!(shown.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 3), "case {number}: {shown:?}");
    }
}

#[tokio::test]
async fn colours_that_cannot_be_converted_are_refused() {
    let mut for_print = ColorProfile::new_srgb().encode().unwrap();
    for_print[16..20].copy_from_slice(b"CMYK");
    let files = [
        brick(ImageFormat::Jpeg, &for_print),
        brick(ImageFormat::Jpeg, b"no profile at all"),
        png_with(&[(b"cICP", &[9, 16, 0, 1])], 1),
    ];
    assert_eq!(posted(&files).await, [None, None, None]);
}
