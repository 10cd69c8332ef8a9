//! Draws the first table of `docs/performance.md`, from standard input, as an SVG on standard output.

use std::error::Error;
use std::io::{read_to_string, stdin};

const COLUMN: &str = "Eddy is faster by";
/// In pixels: the height of a row, where the bars start, and the length of the longest.
const ROW: usize = 22;
const LEFT: f64 = 100.0;
const LONGEST: f64 = 440.0;

fn cells(line: &str) -> Vec<&str> {
    line.split('|').map(|cell| cell.trim_matches([' ', '`', '×'])).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let page = read_to_string(stdin())?;
    let mut table = page.lines().skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    let column = table.next().and_then(|header| cells(header).iter().position(|&cell| cell == COLUMN));
    let column = column.ok_or(format!("the first table has no column `{COLUMN}`"))?;
    let bar = |line| Some((*cells(line).get(1)?, cells(line).get(column)?.parse::<f64>().ok()?));
    let mut bars = table.skip(1).map(bar).collect::<Option<Vec<_>>>().ok_or("a row has no ratio")?;
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (scale, height) = (LONGEST / bars.first().ok_or("the table has no rows")?.1.max(1.0), ROW * (bars.len() + 2));

    println!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="600" height="{height}" font-family="sans-serif" font-size="13">"#
    );
    println!(r#"<rect width="100%" height="100%" fill="white"/>"#);
    println!(r#"<text x="{LEFT}" y="17">Eddy's speed as a multiple of the peer's, which is the line</text>"#);
    for (row, (name, ratio)) in bars.into_iter().enumerate() {
        let (top, length) = (ROW * (row + 1) + 8, ratio * scale);
        println!(r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#, LEFT - 8.0, top + 13);
        println!(r#"<rect x="{LEFT}" y="{top}" width="{length:.0}" height="16" fill="steelblue"/>"#);
        println!(r#"<text x="{:.0}" y="{}">{ratio:.1}×</text>"#, LEFT + length + 6.0, top + 13);
    }
    println!(r#"<path d="M{:.0} {ROW}V{}" stroke="black"/>"#, LEFT + scale, height - 8);
    println!("</svg>");
    Ok(())
}
