//! The `ballista-node` command.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    pagelake_ballista::run()
}
