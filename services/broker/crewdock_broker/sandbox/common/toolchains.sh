# Gives a home what toolchains expect to find there. Runs at the root of the checkout.

prepare_rustup() {
    # The image's is read-only, and rustup writes to it for a rust-toolchain file.
    mkdir -p "$HOME/.rustup/toolchains"
    cat "$RUSTUP_HOME/settings.toml" >"$HOME/.rustup/settings.toml"
    if cat rust-toolchain* */rust-toolchain* | grep -Eq 'components|targets|profile'; then
        cp -R "$RUSTUP_HOME"/toolchains "$RUSTUP_HOME"/update-hashes "$HOME/.rustup"
    else
        ln -s "$RUSTUP_HOME"/toolchains/* "$HOME/.rustup/toolchains"
    fi
}

share_crates() {
    mkdir -p "$CARGO_HOME" /home/crewdock/cache/cargo/registry /home/crewdock/cache/cargo/git
    # With the locks that keep two cargos from writing them at once.
    for name in registry git .package-cache .package-cache-mutate; do
        ln -s "/home/crewdock/cache/cargo/$name" "$CARGO_HOME"
    done
}

offer_pnpm() {
    # `corepack enable` would write beside node, which is read-only.
    mkdir -p "$HOME/.shims"
    printf '#!/bin/sh\nexec corepack pnpm "$@"\n' >"$HOME/.shims/pnpm"
    chmod +x "$HOME/.shims/pnpm"
}

toolchains() {
    if [ -d "$RUSTUP_HOME/toolchains" ] && [ ! -w "$RUSTUP_HOME" ]; then
        [ -d "$HOME/.rustup" ] || prepare_rustup
        export RUSTUP_HOME="$HOME/.rustup"
    fi
    if [ "$CARGO_HOME" = "$HOME/.cargo" ] && [ ! -d "$CARGO_HOME" ] && command -v cargo; then
        share_crates
    fi
    if command -v corepack; then
        [ -d "$HOME/.shims" ] || offer_pnpm
        PATH=$PATH:$HOME/.shims
    fi
    return 0
} >/dev/null 2>&1
