//! What clients without the token may ask in a minute, as a plain function of `now`.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(60);
/// The limit on requests in a minute from all addresses together. Refused requests are not recorded, so this
/// also bounds the size of the table.
const TOTAL: u32 = 3_000;

/// The kinds of request that have separate limits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Charge {
    Read,
    Write,
    WrongToken,
}

impl Charge {
    fn per_client(self) -> u32 {
        match self {
            Self::Read => 120,
            Self::Write => 30,
            Self::WrongToken => 10,
        }
    }
}

pub(super) struct Rates {
    since: Instant,
    total: u32,
    used: HashMap<(IpAddr, Charge), u32>,
}

impl Rates {
    pub(super) fn new(now: Instant) -> Self {
        Self { since: now, total: 0, used: HashMap::new() }
    }

    /// Counts one request, or says how long the client has to wait.
    pub(super) fn charge(&mut self, client: IpAddr, charge: Charge, now: Instant) -> Result<(), Duration> {
        if now.duration_since(self.since) >= WINDOW {
            *self = Self::new(now);
        }
        let key = (subscriber(client), charge);
        if self.total >= TOTAL || self.used.get(&key).is_some_and(|used| *used >= charge.per_client()) {
            return Err(WINDOW - now.duration_since(self.since));
        }
        self.total += 1;
        *self.used.entry(key).or_default() += 1;
        Ok(())
    }
}

/// The address under which `client` is counted. An IPv6 client is counted by its /64 network, since whoever
/// has one address there has them all.
pub(super) fn subscriber(client: IpAddr) -> IpAddr {
    match client {
        IpAddr::V4(_) => client,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_ipv6_network_is_one_client_until_the_minute_ends() {
        let start = Instant::now();
        let mut rates = Rates::new(start);
        let mut write = |host: u16, seconds| {
            let client = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, host).into();
            rates.charge(client, Charge::Write, start + Duration::from_secs(seconds))
        };
        assert!((0..30).all(|host| write(host, 0).is_ok()));
        assert_eq!(write(31, 45), Err(Duration::from_secs(15)));
        assert_eq!(write(31, 60), Ok(()));
    }

    #[test]
    fn many_addresses_share_one_total_and_a_bounded_table() {
        let now = Instant::now();
        let mut rates = Rates::new(now);
        let admitted =
            (0..10_000).filter(|n| rates.charge(IpAddr::V4((*n).into()), Charge::Read, now).is_ok()).count();
        assert_eq!((admitted, rates.used.len()), (3_000, 3_000));
    }
}
