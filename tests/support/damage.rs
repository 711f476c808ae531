//! Ways in which a stored line gets damaged.

/// The text emptied of meaning, cut short, and with one byte changed in several places. Most of the last stay JSON.
pub fn damaged(text: &[u8]) -> Vec<Vec<u8>> {
    let mut forms = vec![b"nonsense".to_vec(), vec![0; text.len()], text[..text.len() / 2].to_vec()];
    for sixth in 0..6 {
        let mut form = text.to_vec();
        form[text.len() * sixth / 6] ^= 1;
        forms.push(form);
    }
    forms
}
