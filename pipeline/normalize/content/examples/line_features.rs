//! For `tools/train_main_text.py`: reads paths of HTML files from standard input, and prints a line of JSON for each,
//! with the features of its lines.

use std::error::Error;

use pagelake_parse::{Dump, Envelope, Limits, Markup};

fn main() -> Result<(), Box<dyn Error>> {
    for path in std::io::stdin().lines() {
        let bytes = std::fs::read(path?)?;
        let dump = Dump::decode(&bytes, Envelope { markup: Some(Markup::Html), ..Envelope::default() })?;
        let rows = pagelake_content::training_rows(&dump.parse(&Limits::default(), &[])?);
        println!("{}", serde_json::to_string(&rows)?);
    }
    Ok(())
}
