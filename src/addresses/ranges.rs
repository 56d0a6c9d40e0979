//! Which addresses are not on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The kind of range that `address` is in, or `None` if it is public.
pub(crate) fn restricted(address: IpAddr) -> Option<&'static str> {
    match address {
        IpAddr::V4(address) => restricted_v4(address),
        IpAddr::V6(address) => restricted_v6(address),
    }
}

fn restricted_v4(address: Ipv4Addr) -> Option<&'static str> {
    Some(match address.octets() {
        [0, ..] => "unspecified",
        [127, ..] => "loopback",
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => "private",
        [100, 64..=127, ..] => "carrier-grade NAT",
        [169, 254, ..] => "link-local",
        [224..=239, ..] => "multicast",
        [192, 0, 0 | 2, _] | [192, 88, 99, _] | [198, 18 | 19, ..] | [240..=255, ..] => "reserved",
        [198, 51, 100, _] | [203, 0, 113, _] => "reserved",
        _ => return None,
    })
}

fn restricted_v6(address: Ipv6Addr) -> Option<&'static str> {
    Some(match address.segments() {
        // IPv4-mapped, NAT64 and 6to4 addresses lead wherever the IPv4 address inside them does.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            return restricted_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
        }
        _ if address.is_unspecified() => "unspecified",
        _ if address.is_loopback() => "loopback",
        [0xfc00..=0xfdff, ..] => "unique-local",
        [0xfe80..=0xfebf, ..] => "link-local",
        [0xff00..=0xffff, ..] => "multicast",
        // Protocol assignments (Teredo among them) and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => "reserved",
        [0x2000..=0x3fff, ..] => return None,
        _ => "reserved",
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn range_of(address: &str) -> Option<&'static str> {
        restricted(address.parse().unwrap())
    }

    #[test]
    fn both_ends_of_each_restricted_range_are_named() {
        for (range, ends) in [
            ("unspecified", "0.0.0.0 0.255.255.255 ::"),
            ("loopback", "127.0.0.0 127.255.255.255 ::1"),
            ("private", "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255"),
            ("carrier-grade NAT", "100.64.0.0 100.127.255.255"),
            ("link-local", "169.254.0.0 169.254.255.255 fe80:: febf::1"),
            ("multicast", "224.0.0.0 239.255.255.255 ff00:: ffff::1"),
            ("unique-local", "fc00:: fdff::1"),
            ("reserved", "192.0.0.1 198.19.0.1 255.255.255.255 ::7f00:1 64:ff9b:1::1 2001::1 fec0::1"),
        ] {
            for address in ends.split(' ') {
                assert_eq!(range_of(address), Some(range), "{address}");
            }
        }
    }

    #[test]
    fn the_neighbours_of_restricted_ranges_are_public() {
        let neighbours = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 \
            128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 \
            223.255.255.255 2001:200::1 2a00::1";
        for address in neighbours.split(' ') {
            assert_eq!(range_of(address), None, "{address}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_ipv4_address_is_judged_alike_in_each_ipv6_form(bits: u32) {
            let plain = Ipv4Addr::from(bits);
            let six_to_four = format!("2002:{:x}:{:x}::1", bits >> 16, bits & 0xffff);
            for form in [format!("::ffff:{plain}"), format!("64:ff9b::{plain}"), six_to_four] {
                prop_assert_eq!(range_of(&form), restricted_v4(plain), "{}", form);
            }
        }
    }
}
