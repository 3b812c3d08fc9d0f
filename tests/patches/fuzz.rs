//! A mutation fuzzer for the readers of patches and series:
//! `FUZZ_SEED=1 FUZZ_RUNS=5000 cargo test fuzz -- --ignored`.

use super::*;
use bstr::ByteSlice;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const TOKENS: [&[u8]; 20] = [
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"\xc2\xa0",
    b"> ",
    b"+",
    b"-",
    b" ",
    b"0",
    b"999999999",
    b"../",
    b"\"",
    b" -R",
    b" -p0",
    b"@@ -0,0 +0,0 @@\n",
    b"\\ No newline at end of file\n",
    b"deleted file mode 100644\n",
    b"rename to x\n",
    b"/dev/null",
];

fn mutate(text: &[u8], random: &mut TestRng) -> Vec<u8> {
    let mut below = |limit: usize| random.next_u32() as usize % limit;
    let mut lines: Vec<_> = text.lines_with_terminator().map(<[u8]>::to_vec).collect();
    for _ in 0..=below(3) {
        let (at, other) = (below(lines.len()), below(lines.len()));
        let column = below(lines[at].len() + 1);
        match below(7) {
            0 => lines[at].clear(),
            1 => lines.insert(at, lines[other].clone()),
            2 => lines.swap(at, other),
            3 => lines.truncate(at + 1),
            4 => lines[at].truncate(column),
            5 => lines.insert(at, TOKENS[below(TOKENS.len())].to_vec()),
            _ => drop(lines[at].splice(column..column, TOKENS[below(TOKENS.len())].to_vec())),
        }
    }
    lines.concat()
}

#[test]
#[ignore = "it runs for minutes"]
fn a_mutated_input_is_refused_with_a_hint_or_stored_so_that_quilt_agrees() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |it| it.parse::<u64>().unwrap());
    let seed = setting("FUZZ_SEED", 1).to_le_bytes().repeat(4);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
    let demo = Demo::of(&snapshot(&samples("before")));
    let forms: Vec<_> = snapshot(&samples("same")).into_values().map(|file| file.1).collect();
    for run in 0..setting("FUZZ_RUNS", 2000) as usize {
        let (text, series) = (
            mutate(&forms[run % forms.len()], &mut random),
            &b"# Why\na.patch -p1 # a\n#b.patch\n"[..],
        );
        let series = if run % 9 == 0 { mutate(series, &mut random) } else { series.to_vec() };
        lay_out(&tree_of(&[("a.patch", &text), ("series", &series)]), &demo.scratch("in"));
        demo.clear();
        let ended =
            demo.patch("import", &[if run % 3 == 0 { "../in/series" } else { "../in/a.patch" }]);
        let check = || match ended.code {
            // An entry that is upstream is kept, and no tool pushes it.
            Some(0) if demo.stack().len() < 2 || ended.stdout.starts_with("upstream") => {}
            Some(0) => {
                let is_bare = demo.read(&format!("{STACK}/series")) == "a.patch\n";
                assert_eq!(demo.built(), if is_bare { demo.patched() } else { demo.pushed() });
            }
            code => assert!(
                matches!(code, Some(1 | 3))
                    && ended.stderr.contains("\nhint: ")
                    && demo.stack().is_empty()
            ),
        };
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)).is_err() {
            let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{run}"));
            files::copy(&demo.scratch("in"), &kept).unwrap();
            panic!("run {run}, kept in {}: {ended:#?}", kept.display());
        }
    }
}
