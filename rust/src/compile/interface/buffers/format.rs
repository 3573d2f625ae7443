//! What one item of a buffer holds, from its description in the notation of Python's `struct` module.

use super::scalar::Scalar;

/// Formats with more scalars than this are not compared.
const MOST_SCALARS: usize = 1 << 20;
/// Nor are records that nest more deeply.
const MOST_DEPTH: usize = 64;

enum FieldContent {
    Padding,
    Scalar(Scalar),
    Record(Vec<FormatField>),
}

struct FormatField {
    content: FieldContent,
    count: usize,
    /// Of one, without the padding at a record's end.
    size: usize,
    align: usize,
    /// Whether it goes to the next multiple of `align`, though no padding is stated.
    is_aligned: bool,
}

struct FormatParser<'a> {
    codes: std::slice::Iter<'a, u8>,
    /// The last byte-order mark.
    mark: u8,
    /// Before Python 3.12, ctypes states no padding. It is known by the mark that it gives to every field.
    is_like_ctypes: bool,
}

/// The scalar of a format that is just one code, in this machine's byte order.
#[inline]
pub(super) fn lone_scalar(format: &[u8], item_size: usize) -> Option<Scalar> {
    let ([code] | [b'@' | b'=' | b'<', code]) = format else { return None };
    Scalar::of_code(*code, item_size).map(|(scalar, _)| scalar)
}

/// The scalars of one item, in order, each with its offset. `None` for a format that is not understood.
pub(super) fn scalars_of_format(format: &[u8], item_size: usize) -> Option<Vec<(usize, Scalar)>> {
    let mut parser = FormatParser { codes: format.iter(), mark: b'@', is_like_ctypes: true };
    let mut fields = parser.fields(0)?;
    let (size, _) = measure(&mut fields, parser.is_like_ctypes)?;
    let mut scalars = Vec::new();
    place(&fields, 0, item_size.saturating_sub(size), &mut scalars)?;
    Some(scalars)
}

impl FormatParser<'_> {
    /// Up to the end of the record or, at depth 0, of the format.
    fn fields(&mut self, depth: usize) -> Option<Vec<FormatField>> {
        let mut fields = Vec::new();
        let (mut count, mut number, mut is_marked, mut is_pointer) = (1usize, None::<usize>, false, false);
        while let Some(&code) = self.codes.next() {
            if code.is_ascii_digit() {
                number = Some(number.unwrap_or(0).checked_mul(10)?.checked_add(usize::from(code - b'0'))?);
                continue;
            }
            // What follows `&` describes the pointer's target.
            count = count.checked_mul(number.take().filter(|_| !is_pointer).unwrap_or(1))?;
            let is_native = matches!(self.mark, b'@' | b'^');
            let (content, size) = match code {
                b'(' | b',' | b')' | b'T' | b' ' => continue,
                b'@' | b'^' | b'=' | b'<' | b'>' | b'!' => {
                    (self.mark, is_marked) = (code, true);
                    continue;
                }
                b':' => {
                    self.codes.find(|&&end| end == b':')?;
                    continue;
                }
                b'Z' if matches!(self.codes.as_slice(), [b'e' | b'f' | b'd' | b'g', ..]) => {
                    count = count.checked_mul(if is_pointer { 1 } else { 2 })?;
                    continue;
                }
                b'&' | b'X' => {
                    is_pointer = true;
                    continue;
                }
                b'}' => return (depth > 0).then_some(fields),
                b'{' if depth < MOST_DEPTH => (FieldContent::Record(self.fields(depth + 1)?), 0),
                b'x' => (FieldContent::Padding, 1),
                b'Z' => (FieldContent::Scalar(Scalar::Integer(8)), 8),
                _ => {
                    match Scalar::of_code(code, if is_native { size_of::<std::ffi::c_long>() } else { 4 })? {
                        (_, size @ 2..) if matches!(self.mark, b'>' | b'!') => {
                            (FieldContent::Scalar(Scalar::Swapped), size)
                        }
                        (scalar, size) => (FieldContent::Scalar(scalar), size),
                    }
                }
            };
            self.is_like_ctypes &= is_marked || is_pointer || matches!(content, FieldContent::Record(_));
            let (content, size) =
                if is_pointer { (FieldContent::Scalar(Scalar::Integer(8)), 8) } else { (content, size) };
            let is_aligned = self.mark == b'@' && matches!(content, FieldContent::Scalar(_));
            fields.push(FormatField { content, count, size, align: size, is_aligned });
            (count, is_marked, is_pointer) = (1, false, false);
        }
        (depth == 0).then_some(fields)
    }
}

/// Fills in the records' sizes, and returns the size and the alignment of the whole.
fn measure(fields: &mut [FormatField], as_c_would: bool) -> Option<(usize, usize)> {
    let (mut end, mut align) = (0usize, 1);
    for field in fields {
        if let FieldContent::Record(members) = &mut field.content {
            (field.size, field.align) = measure(members, as_c_would)?;
        }
        if as_c_would {
            (field.size, field.is_aligned) = (field.size.checked_next_multiple_of(field.align)?, true);
        }
        end = field.start(end)?.checked_add(field.size.checked_mul(field.count)?)?;
        align = align.max(field.align);
    }
    Some((end, align))
}

impl FormatField {
    fn start(&self, earliest: usize) -> Option<usize> {
        earliest.checked_next_multiple_of(if self.is_aligned { self.align } else { 1 })
    }
}

/// `spare` is the padding that follows the fields. Returns where the last array of records really ends.
fn place(
    fields: &[FormatField],
    mut at: usize,
    spare: usize,
    scalars: &mut Vec<(usize, Scalar)>,
) -> Option<usize> {
    let mut end = at;
    for (index, field) in fields.iter().enumerate() {
        at = field.start(at)?;
        match &field.content {
            FieldContent::Padding => {}
            FieldContent::Scalar(_) if field.count > MOST_SCALARS - scalars.len() => return None,
            &FieldContent::Scalar(scalar) => {
                scalars.extend((0..field.count).map(|i| (at.wrapping_add(i * field.size), scalar)))
            }
            FieldContent::Record(_) if field.count == 0 => {}
            FieldContent::Record(members) => {
                // NumPy states the padding of all the records of an array after the last.
                let later = &fields[index + 1..];
                let padding = later.iter().take_while(|it| matches!(it.content, FieldContent::Padding));
                let beyond = if padding.clone().count() == later.len() { spare } else { 0 };
                let each = padding.fold(beyond, |sum, it| sum.saturating_add(it.count)) / field.count;
                let first = scalars.len();
                let size = (place(members, at, each, scalars)? - at).max(field.size);
                let padded = size.checked_next_multiple_of(field.align)?;
                let stride = if padded - field.size <= each { padded } else { size };
                end = at.checked_add(stride.checked_mul(field.count)?)?;
                let length = scalars.len() - first;
                for i in length..length.checked_mul(field.count).filter(|&all| all <= MOST_SCALARS - first)? {
                    let (offset, scalar) = scalars[first + i - length];
                    scalars.push((offset.checked_add(stride)?, scalar));
                }
            }
        }
        at = at.checked_add(field.size * field.count)?;
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::scalars_of_format;

    fn offsets(format: &str, item_size: usize) -> Vec<usize> {
        scalars_of_format(format.as_bytes(), item_size).unwrap().iter().map(|it| it.0).collect()
    }

    #[test]
    fn records_are_flattened() {
        assert_eq!(offsets("T{i:a:xxxx(2)T{Zf:z:}:b:=l:c:}", 28), [0, 8, 12, 16, 20, 24]);
        assert_eq!(offsets("T{<b:a:<d:b:&(3)<i:p:X{}:f:}", 32), [0, 8, 16, 24]);
    }

    #[test]
    fn broken_and_huge_formats_are_not_understood() {
        let deep = "T{".repeat(100_000);
        for format in ["T{O:a:}", "99999999999d", "(9999,9999)T{d}", "}", "T{", &deep] {
            assert_eq!(scalars_of_format(format.as_bytes(), 8), None);
        }
    }
}
