//! Numbers as people and spreadsheets write them.

/// How a file marks decimals. Where that is known, the other mark groups thousands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decimal {
    /// Nothing in the file's start shows it, so only plain numbers with a point are taken.
    Unknown,
    Point,
    Comma,
}

impl Decimal {
    /// The usual spellings, quickly.
    #[inline]
    pub fn parse_plain(self, text: &str) -> Option<f64> {
        if (1..=4).contains(&text.len()) {
            let digit = |sum: u32, byte: u8| {
                byte.is_ascii_digit().then(|| sum * 10 + u32::from(byte - b'0'))
            };
            if let Some(integer) = text.bytes().try_fold(0, digit) {
                return Some(integer.into());
            }
        }
        if self != Self::Comma {
            return text.parse().ok();
        }
        let mut buffer = [0; 32];
        let swapped = buffer.get_mut(..text.len())?;
        for (new, byte) in swapped.iter_mut().zip(text.bytes()) {
            *new = match byte {
                b',' => b'.',
                b'.' => b',',
                other => other,
            };
        }
        str::from_utf8(swapped).ok()?.parse().ok()
    }

    /// Any spelling, which includes grouped thousands and a typographic minus.
    pub fn parse(self, text: &str) -> Option<f64> {
        self.parse_plain(text).or_else(|| self.parse_grouped(text))
    }

    fn parse_grouped(self, text: &str) -> Option<f64> {
        let (mark, other) = match self {
            Self::Unknown => ('.', ' '),
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        let (sign, digits) = text.strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
        if !digits.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let groups: Vec<_> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let is_grouped = groups[0].len() <= 3
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|g| g.len() == 3 && g.bytes().all(|b| b.is_ascii_digit()));
        let point = if fraction.is_empty() && !digits.ends_with(mark) { "" } else { "." };
        let plain = format!("{sign}{}{point}{fraction}", groups.concat());
        (groups.len() == 1 || is_grouped).then(|| plain.parse().ok())?
    }
}

/// Whether `text` is a number under either decimal mark.
pub(super) fn is_number(text: &str) -> bool {
    Decimal::Point.parse(text).or_else(|| Decimal::Comma.parse(text)).is_some()
}

/// Whether `text` is a number with a currency or a percent sign.
pub(super) fn has_unit(text: &str) -> bool {
    const SIGNS: [char; 5] = ['%', '$', '€', '£', '¥'];
    text.contains(SIGNS) && is_number(text.replace(SIGNS, "").trim())
}
