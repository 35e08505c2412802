//! Floats as C's `%.9g` prints them, which no Rust format does.

use std::io::Write;

const DIGITS: i32 = 9;

/// The nine leading digits of a positive finite value, correctly rounded, and its power of ten.
fn digits(value: f32) -> (u32, i32) {
    let power = f64::from(value).log10().floor() as i32;
    let scaled = f64::from(value) * 10f64.powi(DIGITS - 1 - power);
    // The product is off by far less than this margin, so only near a tie can it round wrongly.
    if (1e8..999_999_999.0).contains(&scaled) && (scaled.fract() - 0.5).abs() > 1e-4 {
        return ((scaled + 0.5) as u32, power);
    }
    let exact = format!("{value:.8e}").replace('.', "");
    let parse = |(digits, power): (&str, &str)| digits.parse().ok().zip(power.parse().ok());
    exact.split_once('e').and_then(parse).expect("the format has digits and an exponent")
}

/// Appends `value` to `out`.
pub(super) fn push_float(out: &mut Vec<u8>, value: f32) {
    if value.is_sign_negative() {
        out.push(b'-');
    }
    match value.abs() {
        0.0 => out.push(b'0'),
        f32::INFINITY => out.extend(b"inf"),
        size if size.is_nan() => out.extend(b"nan"),
        size => {
            let (mut number, power) = digits(size);
            let mut text = [0; DIGITS as usize];
            for digit in text.iter_mut().rev() {
                (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
            }
            push_digits(out, &text, power);
        }
    }
}

fn push_digits(out: &mut Vec<u8>, digits: &[u8], power: i32) {
    let significant = digits.iter().rposition(|&digit| digit != b'0').map_or(1, |last| last + 1);
    if (-4..0).contains(&power) {
        out.extend(&b"0.000"[..(1 - power) as usize]);
        return out.extend(&digits[..significant]);
    }
    let plain = (0..DIGITS).contains(&power);
    let whole = if plain { power as usize + 1 } else { 1 };
    out.extend(&digits[..whole]);
    if significant > whole {
        out.push(b'.');
        out.extend(&digits[whole..significant]);
    }
    if !plain {
        write!(out, "e{power:+03}").expect("a Vec takes any write");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(value: f32) -> String {
        let mut out = Vec::new();
        push_float(&mut out, value);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn floats_print_as_in_c() {
        let values = [0.1, -0.0, 1e-5, 1e9, 123456792.0, 1e8, 1e-45, f32::MAX, -f32::INFINITY];
        let expected = "0.100000001 -0 9.99999975e-06 1e+09 123456792 100000000 1.40129846e-45 \
                        3.40282347e+38 -inf";
        assert_eq!(values.map(text).join(" "), expected);
        // Exact ties go to the even digit.
        assert_eq!(
            [1025.0 / 1024.0, 1e6 + 0.125, 1e6 + 0.375].map(text),
            ["1.00097656", "1000000.12", "1000000.38"]
        );
        assert_eq!([0.000_122_070_31, f32::NAN].map(text), ["0.000122070312", "nan"]);
    }

    #[test]
    fn digits_agree_with_exact_formatting() {
        for value in (1..f32::INFINITY.to_bits()).step_by(20_011).map(f32::from_bits) {
            let (number, power) = digits(value);
            assert_eq!(format!("{number}e{power}"), format!("{value:.8e}").replace('.', ""));
            assert_eq!(text(value).parse(), Ok(value));
        }
    }
}
