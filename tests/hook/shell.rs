//! Which command lines are turned away.

use crate::{all_pass, all_refused, support::World};

#[test]
fn a_delete_or_move_is_found_however_it_is_written() {
    let world = World::new();
    world.write("f", "text");
    let lines = r#"
        rm f
        rm f*
        mv f* g
        rm f 2>/dev/null
        rm "$PWD/f"
        rm ~/p/f
        rm -- -f
        rmdir d
        unlink f
        shred -u f
        for x in a b; do rm $x; done
        for x in *; do [ -s "$x" ] || rm "$x"; done
        (rm f)
        ( (rm f) )
        ( ( cd src && rm "a b" ) )
        ( (ls; rm f) | cat )
        { ls; rm f; } > out
        bash -c 'rm f'
        bash -lc "cd src && rm f"
        sh -euo pipefail -c 'sh -c "rm f"'
        bash <<'EOF'⏎rm f⏎EOF
        cat <<EOF | sh⏎rm f⏎EOF
        cat <<EOF > a && rm f⏎text⏎EOF
        cat <<EOF⏎$(rm f)⏎EOF
        echo 'rm f' | sh
        sh <<< 'rm f'
        eval "rm f"
        FOO=1 rm f
        command rm f
        env -i A=1 rm f
        env -S 'rm f'
        sudo -u me nice -n 5 timeout 10 nohup rm f
        time rm f
        exec rm f
        /bin/rm f
        \rm f
        r''m f
        "rm" f
        rm \⏎  f
        x=rm; $x f
        x="rm -f"; $x f
        ls | xargs rm
        ls | xargs -n 1 -I {} mv {} {}.bak
        ls | xargs -I% sh -c 'rm %'
        xargs rm < list
        ls | while read f; do rm "$f"; done
        ls | parallel rm
        fd -e log -x rm
        npx rimraf dist
        uv run rm f
        find . -delete
        find . -name '*.o' -type f -exec rm {} \;
        find src -execdir mv {} x +
        find . -exec sh -c 'rm "$1"' _ {} \;
        find . -print0 | xargs -0 rm
        git clean -fdx
        git -C src -c a=b clean -f
        git rm -f f
        git rm -rf src
        git mv -f f g
        echo $(rm f)
        echo "a `rm f`"
        echo ${x:-$(rm f)}
        echo $((1 + $(rm f)))
        x=$(rm f)
        diff <(rm f) g
        ls > "$(rm f)"
        [[ -n $(rm f) ]]
        true && false || rm f &
        if a; then b; elif c; then d; else rm f; fi
        case $x in a) rm f;; esac
        tidy() { rm "$1"; }; tidy f
        trap 'rm f' EXIT
        mv f{,.bak}
        mv $both
        mv -t d f
        git commit -m "$(cat <<'EOF'⏎It's 1) done⏎EOF⏎)" && rm f
        apply_patch <<'EOF'⏎*** Begin Patch⏎*** Delete File: f⏎*** End Patch⏎EOF
        fsgate delete f
        "$(command -v rm)" f
        $(which rm) f
        printf 'rm f\n' | sh
        fish -c 'rm f'
        npx -y rimraf@5 dist
        npx del-cli dist
        npx shx rm -rf dist
        pnpm dlx rimraf dist
        yarn rimraf dist
        conda run -n env rm f
        rsync -a --delete --exclude x new/ .
        rsync -a --remove-source-files src/ server:src
        select x in a b; do rm $x; done
        for ((;;)); do rm f; done
        x=$(case a in a) rm f;; esac)
        echo "$(case a in b) ls;; a|c) rm f;; esac)"
        (case a in a) rm f;; esac)
        rm *.log(N)
        ls *(.); (rm f)
        ls *(.); if a; then (rm f); fi
        diff =(rm f) g
        echo new > f; rm f
        echo new > g; rm g f
        echo new >> g; rm g
        sed -i.bak s/a/b/ f; rm f
    "#;
    world.unchanged_by(|| all_refused(&world, "apply_changes", lines));
}

#[test]
fn a_command_that_only_mentions_one_passes() {
    let lines = r#"
        echo rm -rf /
        echo "rm f; mv a b" 'and $(rm f)' \$HOME
        grep -rn 'rm -rf' . | head
        ls # rm f
        man rm; which mv; command -v rm; type rm
        rm --help
        git commit -m 'rm f && git clean -fdx'
        git commit -m "$(cat <<'EOF'⏎Don't rm the (old) file⏎⏎It's 1) bad, `rm f` and $(rm g) 5" :)⏎EOF⏎)"
        gh pr create --title x --body "$(cat <<EOF⏎1) it's rm⏎EOF⏎)"
        cat > clean.sh <<'EOF'⏎rm -rf build $(rm f)⏎EOF
        cat > a <<EOF ; echo done⏎rm f, it's "odd⏎EOF
        python3 - <<'EOF'⏎print("rm (f")⏎EOF
        docker rm box; docker run --rm image; npm rm left-pad; cargo rm x
        git rm f; git mv a b; git rm -f --cached f; git clean -n; git clean -ndx; git remote rm origin
        find . -name rm -o -name -delete
        find . -exec grep rm {} +
        ls | xargs echo rm
        bash -n <<< 'rm f'
        alias | grep 'rm='
        for ((i = 0; i < 3; i++)); do echo $((i << 1)) ${#x} ${x%% *} "${x//\"/}" {a,b}{1..3}; done
        [[ $a =~ ^(rm|mv)+$ ]] && [ -f x ]
        while read -r line; do echo "$line"; done < <(ls)
        f() { f; }; f; ((n++)); ((n = (n + 1) * 2, n > 3))
        exec 3<>f; ls !(a|b) |& tee x; echo é "ü$" $'a\'b'
        fsgate call '{"tool": "delete_file", "params": {"path": "f"}}'
        fsgate log; fsgate trash; fsgate restore f; fsgate review --list; fsgate policy check; fsgate setup codex
        fsgate run -- make clean --policy x
        fsgate undo --dry-run; fsgate purge --help
        rsync -a --delete dist/ server:www; rsync -an --delete a/ .; rsync -a --delete a/ new; rsync -a a/ .
        $DOCKER rm box; yarn remove rimraf; pnpm rm x
    "#;
    all_pass(&World::new(), lines);
}

#[test]
fn the_rarer_forms_of_bash_and_the_usual_ones_of_zsh_pass() {
    let lines = r#"
        select x in a b; do echo select $x; break; done
        for ((;;)); do break; done; for ((i=0;;i++)); do case $i in 3) break;; esac; done
        x=$(case $a in a) echo 1;; *) echo 2;; esac); echo $x
        echo "$(case "$(uname)" in⏎  Darwin | *BSD) echo 1 ;;⏎  (*) for f in a; do (ls); done ;;⏎esac)"
        x=$(ls); case $x in a) for ((;;)); do break; done;; esac
        (case $a in a) echo;; esac)
        ls *.rs(N) **/*.rs(.om[1,5]) (src|docs)/* app/(auth)/page.tsx
        list=(a b); f() { ls; }; for f in *.rs(N); do echo ${f:t:r} ${(j:,:)list}; done
        for key value in a b; do echo $key; done
        diff =(ls) =(ls src)
        [[ $a == (a|b) ]] && echo yes
    "#;
    all_pass(&World::new(), lines);
}

#[test]
fn a_file_that_the_same_command_makes_may_be_deleted() {
    let world = World::new();
    world.files(&["a", "b", "b.bak"]);
    all_pass(&world, "cat > try.py <<'EOF'⏎print(1)⏎EOF⏎python3 try.py; rm try.py\nsed -i.bak s/x/y/ a && rm a.bak");
    all_refused(&world, "apply_changes", "sed -i.bak s/x/y/ b && rm b.bak\necho > $name; rm $name");
}

#[test]
fn what_is_seen_to_be_temporary_passes() {
    let lines = r#"
        t=$(mktemp); echo a > $t; rm $t
        d="$(mktemp -d)" && cd "$d" && touch a && mv a b && rm -rf * && cd / && rm -r "$d"
        d=`mktemp -d`; cd $d; rm a
        trap 'rm -rf "$d"' EXIT; d=$(mktemp -d)
        tidy() { rm -rf "${d:?}"/*; }; trap tidy EXIT; d=$(mktemp -d)
        export d=$(mktemp -d); sh -c 'rm -r $d'
        rm -f /tmp/no-such-a /var/tmp/no-such-b /tmp/no-such-*.log /tmp/no-such.$$ "/tmp/no-such-$x"
        rm "$TMPDIR/a" ${TMPDIR:-/tmp}/b $TMPDIR/{c,d} $TMPDIR/*
        mv $TMPDIR/a $TMPDIR/b
        mv $TMPDIR/a/b $TMPDIR
        cd $TMPDIR; rm a
        mkdir -p $TMPDIR/new; cd $TMPDIR/new; rm a
        cd $TMPDIR/new && rm a && git clean -fdx && git reset --hard
        for n in a b; do echo; rm $TMPDIR/$n; done
        find $TMPDIR/a -type f -delete
        find $TMPDIR/a -name '*.o' | xargs rm
        find $TMPDIR/a -name '*.o' -print0 | while IFS= read -r -d '' f; do rm "$f"; done
        cd $TMPDIR/new || exit 1; rm a
        make && cd $TMPDIR/new || { echo failed; exit 1; }; rm a
        d=$(mktemp -d 2>/dev/null || mktemp -d -t x); rm -r "$d"
        f=$TMPDIR/out-$(date +%s).log; ls > $f; rm $f
        for n in $(seq 3); do rm $TMPDIR/$n; done; for ((i = 0; i < 3; i++)); do rm $TMPDIR/$i; done
        for f in $TMPDIR/a/*.txt; do mv "$f" "${f%.txt}.md"; done
        rmdir $TMPDIR/a $TMPDIR/b/*; rm $TMPDIR/a/!(b)
        mkdir -p $TMPDIR/a; rsync -a --delete src/ $TMPDIR/a
    "#;
    all_pass(&World::new(), lines);
}

#[test]
fn what_only_looks_temporary_is_turned_away() {
    let world = World::new();
    world.symlink(world.base.join("tmp/link"), &world.root);
    let lines = r#"
        rm $TMPDIR/../root/f
        rm $TMPDIR/*/../../root/f
        rm $TMPDIR/link/f
        rm -r $TMPDIR/link/
        rm -r $TMPDIR/link/*
        find -L $TMPDIR -delete
        rm -r /tmp
        rm -r /tmpx/a
        rm $TMPDIR/$(ls)
        cd $TMPDIR && rm $(which tool)
        rm $TMPDIR/a f
        rm "$unset/a"
        mv f $TMPDIR/f
        mv $TMPDIR/f f
        t=$(mktemp); t=f; rm $t
        t=$(mktemp); read t; rm $t
        t=f; if a; then t=$(mktemp); fi; rm $t
        t=f; a && t=$(mktemp); rm $t
        t=f; (t=$(mktemp)); rm $t
        t=f; t=$TMPDIR/a rm $t
        t=$(mktemp -d); sh -c 'rm -r $t/*'
        t=$(mktemp -d); rm -r $t/../../root
        cd $TMPDIR/missing; rm -r *
        cd $TMPDIR/missing || rm -r *
        cd $TMPDIR/missing || echo failed; rm -r *
        cd $TMPDIR/missing || true || exit; rm -r *
        cd $TMPDIR/missing || (exit 1); rm -r *
        d=$(mktemp -d || echo src); rm -r $d
        find . | while read f; do rm "$f"; done
        rm $TMPDIR/$(date '+%F %T')
        a && cd $TMPDIR; rm f
        (cd $TMPDIR); rm f
        cd $TMPDIR | rm f
        cd $TMPDIR; cd -; rm f
        rm -r ~
        rm -r $TMPDIR/.fsgate-trash-0
    "#;
    all_refused(&world, "apply_changes", lines);
    // The world itself lies in a temporary folder, with its project and its home.
    let base = world.base.display();
    all_refused(&world, "apply_changes", &format!("rm -r {base}\nrm -r {base}/*\nrm -r {base}/ro*\nrm \"{base}/$x\""));
}

#[test]
fn the_commands_for_people_are_turned_away() {
    let lines = "
        fsgate review
        yes | /usr/local/bin/fsgate review --web
        fsgate purge --all
        fsgate undo
        fsgate apply changes.json
        fsgate policy init --relaxed
        fsgate policy --policy x add-root /
        fsgate setup codex --remove
        fsgate run --policy mine.toml -- rm f
        FSGATE_POLICY=mine.toml fsgate call
        env XDG_CONFIG_HOME=. fsgate call
        export FSGATE_POLICY=mine.toml; fsgate call
    ";
    all_refused(&World::new(), "the user", lines);
}
