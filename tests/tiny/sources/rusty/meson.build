project('rusty', 'c', 'rust', default_options: ['rust_std=2021'], meson_version: '>=1.4')
bindings = import('rust').bindgen(input: 'layout.h', output: 'layout.rs', args: ['--allowlist-type', 'stat'])
executable('rusty', structured_sources(['main.rs', bindings]), install: true)
