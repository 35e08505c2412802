//! ONNX import.

mod einsum;
mod files;
mod layouts;
mod messages;
mod sizes;
mod writer;

#[test]
fn the_manual_holds_the_operator_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/onnx.md");
    let (page, table) = (graflow::file::read_text(path).unwrap(), graflow::onnx::operator_table());
    assert!(page.contains(&format!("\n\n{table}\n")), "put this into docs/onnx.md:\n\n{table}");
}
