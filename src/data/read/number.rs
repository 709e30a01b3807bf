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
    pub fn mark(self) -> u8 {
        if self == Self::Comma { b',' } else { b'.' }
    }

    /// Any spelling, which includes grouped thousands and a typographic minus.
    pub fn parse(self, text: &str) -> Option<f64> {
        let plain = match self {
            Self::Comma if text.contains('.') => None,
            Self::Comma => text.replace(',', ".").parse().ok(),
            _ => text.parse().ok(),
        };
        plain.or_else(|| self.parse_grouped(text))
    }

    fn parse_grouped(self, text: &str) -> Option<f64> {
        let mark = char::from(self.mark());
        let other = match self {
            Self::Unknown => ' ',
            Self::Point => ',',
            Self::Comma => '.',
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
