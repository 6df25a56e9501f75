"""Modules from go.mod and Cargo.toml."""

import re
import tomllib

from crewdock_broker.draft.project import Files, Found, in_folder, table, word

# Both toolchains build older code, so a manifest's version is only a lower bound.
_USUAL_GO, _USUAL_RUST = 24, 90


def read_go(files: Files, folder: str) -> Found | None:
    manifest = files.text(folder, "go.mod")
    module = re.search(r'(?m)^module\s+"?([^\s"]+)', manifest)
    if module is None:
        raise ValueError("go.mod names no module")
    minors = map(int, re.findall(r"(?m)^(?:go\s+|toolchain\s+go)1\.(\d+)", manifest))
    has_needs = re.search(r"(?m)^require\b", manifest)
    return Found(
        name=re.sub(r"/v\d+$", "", module[1]).rpartition("/")[2],
        language="Go",
        image=f"golang:1.{max([_USUAL_GO, *minors])}",
        description=None,
        setup=in_folder(folder, "go mod download" if has_needs else None),
        test=in_folder(folder, "go test ./..."),
    )


def read_rust(files: Files, folder: str) -> Found | None:
    manifest = tomllib.loads(files.text(folder, "Cargo.toml"))
    package = table(manifest, "package")
    if not package:
        return None
    shared = table(tomllib.loads(files.text("", "Cargo.toml")), "workspace", "package")
    least = re.match(
        r"1\.(\d+)", word(package, "rust-version") or word(shared, "rust-version") or ""
    )
    has_needs = any(
        key.endswith("dependencies") or key == "target" for key in manifest if manifest[key]
    )
    return Found(
        name=word(package, "name"),
        language="Rust",
        image=f"rust:1.{max(_USUAL_RUST, int(least[1]) if least else 0)}",
        description=word(package, "description"),
        setup=in_folder(folder, "cargo fetch" if has_needs else None),
        test=in_folder(folder, "cargo test"),
    )
