#![allow(non_camel_case_types, dead_code)]

mod layout;

fn main() {
    // 128 on aarch64; bindings made from the build machine's headers would give 144.
    println!("stat has {} bytes on {}", size_of::<layout::stat>(), std::env::consts::ARCH);
}
