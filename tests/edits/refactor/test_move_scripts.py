import json

import pytest

from stepstack.edits.refactor.move import move
from tests.edits.refactor.scenario import snapshot_of
from tests.edits.refactor.test_move import moved

FILES = {"src/cart.ts": "", "src/ui/index.tsx": "", "src/logo.svg": ""}
PATHS = json.dumps({"compilerOptions": {"paths": {"@/*": ["./src/*"], "~lib/*": ["./lib/*"]}}})


@pytest.mark.parametrize(
    ("path", "to", "user"),
    [
        ("src/cart.ts", "src/shop/bag.ts", 'import { a } from "./«cart|shop/bag»";'),
        (
            "src/cart.ts",
            "bag.ts",
            "export * from '«./cart|../bag».js';\r\nimport '«./cart|../bag».ts'",
        ),
        ("src/cart.ts", "src/bag.mts", 'import type A from "./«cart.js|bag.mjs»";'),
        ("src/cart.ts", "src/bag.ts", "require('./«cart|bag»'); await import(`./«cart|bag»`);"),
        ("src/cart.ts", "src/bag.ts", "vi.mock('./«cart|bag»', f<typeof import('./«cart|bag»')>);"),
        ("src/cart.ts", "src/cart/index.ts", 'import "./cart"; import "./cart«|/index».js";'),
        ("src/cart.ts", "src/bag.ts", "const é = `import './cart'`; import './«cart|bag»';"),
        ("src/cart.ts", "src/bag.ts", 'import "cart"; import "./carts"; Array.from("./cart");'),
        ("src/ui", "src/view", 'import "./«ui|view»"; import "./«ui|view»/index";'),
        (
            "src/ui/index.tsx",
            "src/ui/Main.tsx",
            'import "./ui«|/Main»"; import "./ui/«index|Main».js"',
        ),
        ("src/logo.svg", "src/art/logo.svg", 'import a from "./«|art/»logo.svg?raw";'),
        ("src/cart.ts", "src/shop/bag.ts", 'import "@/«cart|shop/bag»";'),
        ("src/cart.ts", "lib/bag.ts", 'import "«@/cart|~lib/bag»";'),
        ("src/cart.ts", "bag.ts", 'import "«@/cart|../bag»";'),
    ],
)
def test_importers(tmp_path, path, to, user):
    files = {**FILES, "tsconfig.json": PATHS, "src/user.ts": user}
    assert moved(tmp_path, files, path, to) == []


def test_the_moved_file_keeps_its_own_imports(tmp_path):
    own = 'import "«.|..»/cart"; import "«.|..»/generated.js"; import "«|../»../../out"; import "x"'
    moved(tmp_path, {**FILES, "src/a.js": own}, "src/a.js", "src/ui/a.js")


def test_a_folder_keeps_the_imports_inside_it(tmp_path):
    files = {**FILES, "src/ui/a.ts": 'import "."; import "./made"; import "..«|/src»/cart";'}
    moved(tmp_path, files, "src/ui", "ui")


def test_an_import_that_the_new_file_would_capture(tmp_path):
    files = {**FILES, "src/App.vue": "<script>import './ui«|/index»'</script>"}
    moved(tmp_path, files, "src/cart.ts", "src/ui.ts")


def test_settings_are_inherited_and_may_have_comments(tmp_path):
    files = {
        "base.json": '{"compilerOptions": {"baseUrl": "app/src",}, // A comment.\n}',
        "app/tsconfig.json": '{"extends": "../base"}',
        "app/src/cart.ts": "",
        "app/src/deep/user.ts": 'import "«cart|shop/cart»";',
    }
    moved(tmp_path, files, "app/src/cart.ts", "app/src/shop/cart.ts")


def test_a_manifest_that_names_the_file_is_reported(tmp_path):
    tree = snapshot_of(tmp_path, {**FILES, "package.json": '{"main": "src/cart.ts"}'})
    assert move(tree, "src/cart.ts", "src/bag.ts").uncertain[0].startswith("package.json:1")
