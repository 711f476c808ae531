#!/bin/sh
# Builds fsgate and lets a careless script loose under it. Everything happens in a scratch folder with its own home.
set -eu

cd "$(dirname "$0")/.."
cargo build --quiet
PATH="$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd):$PATH"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME="$scratch"
unset XDG_CONFIG_HOME XDG_STATE_HOME FSGATE_POLICY

mkdir -p "$HOME/shop/src"
cd "$HOME/shop"
for name in cart checkout prices; do
    echo "export const $name = {}" >"src/$name.ts"
done
cat >clean.sh <<'SCRIPT'
#!/bin/sh
rm -rf "./$BUILD_DIR"/*
SCRIPT
chmod +x clean.sh
git init --quiet
git add .
git -c user.name=demo -c user.email=demo@example.com commit --quiet --message 'Open the shop'
echo 'Three days of thought, and not committed.' >todo.md

step() {
    printf '\n# %s\n' "$1"
}

# Fails unless the command exits with the status given first.
show() {
    printf '$ %s\n' "$2"
    status=0
    sh -c "$2" 2>&1 || status=$?
    [ "$status" -eq "$1" ]
}

step 'One policy serves every project'
show 0 'fsgate policy init --relaxed'

if [ "$(uname)" = Linux ]; then
    step 'A clean-up script, whose BUILD_DIR is not set'
    show 0 'cat clean.sh'
    step 'It is stopped at the one file that git cannot bring back'
    show 1 'fsgate run -- ./clean.sh'
    step 'What it had deleted before that is back'
    show 0 'git status --short'
    [ "$(git status --short)" = '?? todo.md' ]

    step 'An overwrite does not ask, and the old version is kept'
    show 0 "fsgate run -- sh -c 'echo oops > todo.md'"
    show 0 'fsgate restore todo.md --to rescued.md'
    show 0 'grep thought rescued.md'
fi

step "An agent's own tool calls pass the same gate: a committed file goes, and unsaved work waits for a person"
show 0 "fsgate call '{\"tool\": \"delete_file\", \"params\": {\"path\": \"src/cart.ts\"}}'"
show 3 "fsgate call '{\"tool\": \"delete_file\", \"params\": {\"path\": \"todo.md\"}}'"

step 'The requests, and the log'
show 0 'fsgate review --list'
show 0 'fsgate log'
