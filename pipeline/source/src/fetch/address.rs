//! Keeps a site on the internet from steering a fetch into the user's own network.

use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

/// Whether a request that has been to the addresses `from` may go on to a host with those in `to`.
/// Users may name a private address themselves.
pub(super) fn may_redirect(from: &[IpAddr], to: &[IpAddr]) -> bool {
    !from.iter().any(|&address| is_public(address)) || to.iter().all(|&address| is_public(address))
}

/// An address that stands for a host which cannot be looked up. A name is private if it has one
/// part or ends as only private ones do.
pub(crate) fn told_by_name(url: &Url) -> IpAddr {
    const PRIVATE_ENDS: [&str; 5] = [".localhost", ".local", ".internal", ".lan", ".home.arpa"];
    let is_private = |name: &str| !name.contains('.') || PRIVATE_ENDS.iter().any(|end| name.ends_with(end));
    match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        // This address is reserved for documentation.
        Some(Host::Domain(name)) if !is_private(name.trim_end_matches('.')) => Ipv4Addr::new(203, 0, 113, 1).into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    }
}

pub(crate) fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 0, 0, _]
                | [192, 168, ..]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(address) => match address.segments() {
            // These embed an IPv4 address: IPv4-mapped, NAT64 and 6to4.
            [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                embedded(high, low)
            }
            // Teredo embeds one too, obfuscated, so it never counts as public.
            [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Addresses reserved for documentation stand in for public ones.
    const PUBLIC: [&str; 3] = ["203.0.113.7", "2001:db8::1", "::ffff:198.51.100.1"];
    const PRIVATE: [&str; 14] = [
        "127.0.0.1",
        "0.0.0.0",
        "10.1.2.3",
        "172.31.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "255.255.255.255",
        "::1",
        "::",
        "fd00::1",
        "fe80::1",
        "::ffff:127.0.0.1",
        "64:ff9b::10.0.0.1",
    ];

    fn addresses(texts: &[&str]) -> Vec<IpAddr> {
        texts.iter().map(|text| text.parse().unwrap()).collect()
    }

    #[test]
    fn no_redirect_leads_from_a_public_address_to_a_private_one() {
        for (public, private) in PUBLIC.into_iter().flat_map(|public| PRIVATE.map(|private| (public, private))) {
            assert!(!may_redirect(&addresses(&[public]), &addresses(&[private])), "{public} to {private}");
            assert!(
                !may_redirect(&addresses(&[private, public]), &addresses(&[public, private])),
                "{public} to {private}"
            );
            assert!(may_redirect(&addresses(&[private]), &addresses(&[public, private])));
            assert!(may_redirect(&addresses(&[public]), &addresses(&PUBLIC)));
            assert!(may_redirect(&[], &addresses(&[private])));
        }
    }
}
