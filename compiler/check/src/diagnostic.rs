//! Turns a finding, as the runtime's `print_findings` prints it, into a diagnostic in rustc's JSON format.

use serde_json::{Value, json};

pub fn of(finding: &Value) -> Value {
    let [level, message, excerpt] =
        ["level", "message", "excerpt"].map(|key| finding[key].as_str().unwrap_or_default());
    let kernels = finding["kernels"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let kernels = Vec::from_iter(kernels.map(|name| format!("`{name}`")));
    let plural = if kernels.len() > 1 { "s" } else { "" };
    let note = (!kernels.is_empty()).then(|| format!("in the kernel{plural} {}", kernels.join(", ")));
    let margin = " ".repeat(finding["line"].to_string().len());
    let footer = note.as_ref().map_or(String::new(), |note| format!("{margin} = note: {note}\n"));
    let child =
        |note| json!({ "message": note, "code": null, "level": "note", "spans": [], "children": [], "rendered": null });
    json!({
        "$message_type": "diagnostic",
        "message": message,
        "code": null,
        "level": level,
        "spans": [span(finding)],
        "children": Vec::from_iter(note.map(child)),
        "rendered": format!("{level}: {message}\n{excerpt}\n{footer}\n"),
    })
}

/// A finding has only a start. The span covers the word there, or else one character.
fn span(finding: &Value) -> Value {
    let [line, column] = ["line", "column"].map(|key| finding[key].as_u64().unwrap_or(1).max(1) as usize);
    let file = finding["file"].as_str().unwrap_or_default();
    let source = std::fs::read_to_string(file).unwrap_or_default();
    let line_start: usize = source.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let text = source[line_start..].lines().next().unwrap_or_default();
    let word = text.chars().skip(column - 1).take_while(|&c| c.is_alphanumeric() || c == '_');
    let end = column + word.count().max(1);
    let byte = |column: usize| line_start + text.chars().take(column - 1).map(char::len_utf8).sum::<usize>();
    json!({
        "file_name": file,
        "byte_start": byte(column),
        "byte_end": byte(end),
        "line_start": line,
        "line_end": line,
        "column_start": column,
        "column_end": end,
        "is_primary": true,
        "text": [{ "text": text, "highlight_start": column, "highlight_end": end }],
        "label": null,
        "suggested_replacement": null,
        "suggestion_applicability": null,
        "expansion": null,
    })
}
