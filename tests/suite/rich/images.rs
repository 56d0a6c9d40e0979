//! Pictures: only from the operator's folder, with alt text, without metadata and within the limits.

use std::io::Cursor;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use image::codecs::jpeg::JpegEncoder;
use image::{ImageEncoder, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use moltkeeper::sandbox::{Fault, Service, When};
use reqwest::Method;
use serde_json::{Value, json};

use super::RICH;
use crate::support::{Browser, Daemon, HOUR, Wording, World, assert_has, assert_lacks};

/// Names a folder for images, and returns it.
pub(super) fn folder(world: &mut World) -> PathBuf {
    world.configure("images.folder = '~/pictures'");
    let folder = world.folder().join("pictures");
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// Noise, which no format can make much smaller.
pub(super) fn picture(width: u32, height: u32) -> RgbImage {
    let mut bytes = vec![0; (width * height * 3) as usize];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    RgbImage::from_raw(width, height, bytes).unwrap()
}

pub(super) fn post(platform: &str, text: &str, path: &str) -> Value {
    json!({"platform": platform, "text": text, "images": [{"path": path, "alt": "A tide chart"}]})
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// A photograph 64 wide and 32 high, white on its left, whose metadata says to turn it clockwise.
fn photograph() -> Vec<u8> {
    let exif =
        [b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0", &b"GPS 51.5N home"[..]].concat();
    let (mut file, pixels) =
        (Vec::new(), RgbImage::from_fn(64, 32, |x, _| Rgb([if x < 32 { 255 } else { 0 }; 3])));
    let mut encoder = JpegEncoder::new(&mut file);
    encoder.set_exif_metadata(exif).unwrap();
    pixels.write_with_encoder(encoder).unwrap();
    [file, b"GPS trailer".into()].concat()
}

#[tokio::test]
async fn a_photograph_goes_upright_with_its_alt_text_and_none_of_its_metadata() {
    let mut world = World::with_clock().await.with_mastodon();
    world.sandbox.rules(|rules| rules.mastodon_slow_media = true);
    assert!(holds(&photograph(), b"GPS 51.5N") && holds(&photograph(), b"Exif"));
    std::fs::write(folder(&mut world).join("my house.png"), photograph()).unwrap();
    let agent = world.embed().await;
    for (platform, service) in RICH {
        let write = post(platform, &format!("The view, for {platform}."), "my house.png");
        agent.ok("engage_post", write.clone()).await;
        agent.call("engage_post", write).await.is("already");
        let [sent] = &world.sandbox.published(service)[..] else { panic!("not one post") };
        let [image] = &sent.images[..] else { panic!("not one image") };
        assert_eq!((image.alt.as_str(), image.media_type.as_str()), ("A tide chart", "image/jpeg"));
        assert!(!holds(&image.bytes, b"GPS") && !holds(&image.bytes, b"Exif"));
        let shown = image::load_from_memory(&image.bytes).unwrap().into_rgb8();
        assert_eq!(shown.dimensions(), (32, 64));
        assert!(shown.get_pixel(16, 8)[0] > 200 && shown.get_pixel(16, 56)[0] < 50);
    }
}

#[tokio::test]
async fn a_picture_is_made_as_small_as_each_platform_needs() {
    let mut world = World::with_clock().await.with_mastodon();
    picture(1_500, 1_000).save(folder(&mut world).join("noise.png")).unwrap();
    let agent = world.embed().await;
    for (platform, service) in RICH {
        agent.ok("engage_post", post(platform, &format!("Static, for {platform}."), "noise.png")).await;
        let image = world.sandbox.published(service).remove(0).images.remove(0);
        let shown = image::load_from_memory(&image.bytes).unwrap();
        assert!((f64::from(shown.width()) / f64::from(shown.height()) - 1.5).abs() < 0.01);
        match service {
            Service::Bluesky => {
                assert!((300_000..=1_000_000).contains(&image.bytes.len()), "{}", image.bytes.len())
            }
            _ => assert_eq!(shown.into_rgb8(), picture(1_500, 1_000)),
        }
    }
}

#[tokio::test]
async fn nothing_outside_the_folder_can_be_named_by_path_or_by_link() {
    let mut world = World::with_clock().await;
    let agent = world.embed().await;
    agent.call("engage_post", post("bluesky", "Look.", "a.png")).await.failed().says("images have no folder");

    let (folder, outside) = (folder(&mut world), world.folder().join("pictures-private"));
    std::fs::create_dir_all(folder.join("charts")).unwrap();
    std::fs::create_dir(&outside).unwrap();
    for path in [outside.join("secret.png"), outside.join("other.png"), folder.join("charts/fine.png")] {
        picture(8, 8).save(path).unwrap();
    }
    symlink(outside.join("secret.png"), folder.join("link.png")).unwrap();
    symlink(&outside, folder.join("door")).unwrap();
    std::fs::hard_link(outside.join("other.png"), folder.join("hard.png")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(folder.join("pipe.png")).status().unwrap().success());
    let (agent, absolute) = (world.restart(agent).await, outside.join("secret.png"));
    let paths = [
        "../pictures-private/secret.png",
        "charts/../../pictures-private/secret.png",
        "link.png",
        "door/secret.png",
    ];
    for path in
        paths.into_iter().chain([absolute.to_str().unwrap(), "../nothing.png", "charts", "pipe.png", "a\0b"])
    {
        let refused = agent.call("engage_post", post("bluesky", "Look.", path)).await.refused("bad_argument");
        let shown = format!("[USER_CONTENT_START]{}[USER_CONTENT_END]", path.replace('\0', ""));
        refused.wording().hiding(&shown, "path").says("an image outside the folder");
    }
    let linked = agent.call("engage_post", post("bluesky", "Look.", "hard.png")).await;
    linked.refused("bad_argument").says("an image with a second name");
    assert!(world.sandbox.requests(Service::Bluesky).is_empty());
    agent.ok("engage_post", post("bluesky", "Look.", folder.join("charts/fine.png").to_str().unwrap())).await;
}

#[tokio::test]
async fn bad_pictures_and_bad_alt_texts_are_refused_with_their_cause() {
    let mut world = World::with_clock().await;
    let (folder, mut png) = (folder(&mut world), Vec::new());
    picture(8, 8).write_to(&mut Cursor::new(&mut png), ImageFormat::Png).unwrap();
    let mut huge = png.clone();
    huge[16..24].copy_from_slice(&[30_000u32.to_be_bytes(), 30_000u32.to_be_bytes()].concat());
    let checksum = crc32fast::hash(&huge[12..29]);
    huge[29..33].copy_from_slice(&checksum.to_be_bytes());
    for (name, bytes) in
        [("a.png", &png[..]), ("cut.png", &png[..60]), ("text.png", b"api_key = 1"), ("huge.png", &huge)]
    {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
    let (agent, one) = (world.embed().await, |path: &str, alt: &str| json!({"path": path, "alt": alt}));
    for (images, kind, case) in [
        (json!([one("cut.png", "A chart")]), "bad_argument", "an image is cut short"),
        (json!([one("text.png", "A chart")]), "bad_argument", "a file is no image"),
        (json!([one("huge.png", "A chart")]), "bad_argument", "an image is huge"),
        (json!([{"path": "a.png"}]), "bad_argument", "an image has no alt text"),
        (json!([one("a.png", " \u{200B} ")]), "bad_argument", "an image has a blank alt text"),
        (json!(["a.png"]), "bad_argument", "an image is a bare path"),
        (json!([one("a.png", &"x".repeat(2_001))]), "rejected", "an alt text is overlong"),
        (json!([one("a.png", "{{alt_text}}")]), "not_a_message", "an alt text is a placeholder"),
        (json!([one("a.png", &world.sandbox.key(Service::Moltbook))]), "secret", "an alt text holds a key"),
        (json!(vec![one("a.png", "A chart"); 5]), "bad_argument", "five images"),
    ] {
        let write = json!({"platform": "bluesky", "text": "Look.", "images": images});
        agent.call("engage_post", write).await.refused(kind).says(case);
    }
    assert!(world.sandbox.requests(Service::Bluesky).is_empty());
}

#[tokio::test]
async fn a_failed_upload_leaves_the_write_queued_and_a_lost_answer_leaves_one_post() {
    let mut world = World::with_clock().await.with_mastodon();
    picture(8, 8).save(folder(&mut world).join("a.png")).unwrap();
    let mut agent = world.embed().await;
    for ((platform, service), upload) in RICH.into_iter().zip(["uploadBlob", "media"]) {
        world.sandbox.inject(service, Fault::ReplyLost, When::next(1).path(upload));
        agent.err("engage_post", post(platform, &format!("A chart for {platform}."), "a.png")).await;
        let kept = &agent.data("outbox", json!({})).await["items"][0];
        assert_eq!([&kept["platform"], &kept["status"]], [platform, "queued"]);
        assert_eq!(world.writes(service), 0);
        agent = world.restart(agent).await;
        world.sandbox.inject(service, Fault::ReplyLost, When::next(1).writes());
        world.advance(HOUR);
        agent.keeper().run_due().await;
        let images: Vec<_> = world.sandbox.published(service).iter().map(|post| post.images.len()).collect();
        assert_eq!(images, [1]);
        assert_eq!(agent.data("outbox", json!({})).await["total"], 0);
    }
}

#[tokio::test]
async fn the_approval_page_shows_the_very_picture_that_goes_out() {
    let mut world = World::new().await;
    world.configure("mode = 'approve'");
    let file = folder(&mut world).join("a.png");
    picture(20, 10).save(&file).unwrap();
    let daemon = Daemon::start(&world).await;
    let browser = Browser::log_in(&daemon).await;
    daemon.call("engage_post", post("bluesky", "Today's chart.", "a.png")).await.ok();
    picture(5, 5).save(&file).unwrap();

    let page = browser.page().await;
    let address = page.split_once("<figure><a href=\"").unwrap().1.split('"').next().unwrap();
    Wording::of("dashboard", &page).about(address).hiding(address, "address").says("the picture of a draft");
    world.cli(&["outbox"]).await.succeeded().says("a draft with a picture");
    assert_has(&page, &[&format!("<img src=\"{address}\"")]);
    let shown = browser.request(Method::GET, address).send().await.unwrap();
    assert_eq!(shown.headers()["content-type"], "image/png");
    let shown = shown.bytes().await.unwrap();
    assert_lacks(daemon.public(address).await.headers()["content-type"].to_str().unwrap(), &["image"]);

    world.cli(&["outbox", "approve", "1", "--text", "The chart of the day."]).await.ok();
    daemon.call("outbox", json!({"action": "send"})).await.ok();
    assert_eq!(world.sandbox.published(Service::Bluesky)[0].images[0].bytes, shown);
    assert_eq!(image::load_from_memory(&shown).unwrap().width(), 20);
    daemon.stop().await;
}

#[tokio::test]
async fn what_was_erased_to_transparency_does_not_go_along() {
    let mut world = World::with_clock().await;
    let erased = RgbaImage::from_fn(8, 8, |x, _| Rgba([83, 69, 67, if x < 4 { 0 } else { 255 }]));
    erased.save(folder(&mut world).join("erased.png")).unwrap();
    world.embed().await.ok("engage_post", post("bluesky", "Half a chart.", "erased.png")).await;
    let sent = image::load_from_memory(&world.sandbox.published(Service::Bluesky)[0].images[0].bytes)
        .unwrap()
        .into_rgba8();
    assert_eq!([sent[(0, 0)].0, sent[(7, 0)].0], [[0; 4], [83, 69, 67, 255]]);
}

#[tokio::test]
async fn a_wrong_name_is_answered_with_the_names_that_there_are() {
    let mut world = World::with_clock().await;
    picture(8, 8).save(folder(&mut world).join("tide chart.png")).unwrap();
    let refused = world.embed().await.call("engage_post", post("bluesky", "A chart.", "chart.png")).await;
    assert_has(&refused.says("an image is misnamed").err(), &["tide chart.png"]);
}
