use crate::support::Project;
#[test]
fn smoke() {
    let p = Project::tiny();
    eprintln!("{}", p.run(&["build-for", "rpi3"]).succeeds().stderr);
}
