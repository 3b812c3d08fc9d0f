#!/bin/sh
# Installs the part of an oxcart release that lies beside this script. Needs only coreutils.
# SPDX-License-Identifier: MIT
#
# Each version has a folder of its own in PREFIX/lib/oxcart. `current` there is a link to a folder
# of links, one for each part, so one rename switches any number of parts.
set -eu
umask 022
export LC_ALL=C
unset CDPATH
nl='
'

usage() {
    cat <<'END'
usage: sh install.sh [OPTION...] [ACTION] [FOLDER...]

Checks the files in each FOLDER [default: this script's], installs them and switches to them.

  --prefix DIR    where to install [default: /usr/local for root, else ~/.local]
  --vendors DIR   where to register an OpenCL driver
                  [default: /etc/OpenCL/vendors if it is writable, else that below the prefix]
  --root DIR      act on the system that is mounted at DIR
  --force         go on although the system cannot run 64-bit ARM programs

Actions:
  --verify        only check the files
  --stage         install beside the active version, but do not switch
  --tidy          remove what was staged and never switched to
  --rollback      switch back to the version before
  --uninstall     remove every version of the part
  --hold          keep other installers waiting, for as long as lines come on standard input
END
}

# refuse CAUSE HINT [STATUS]
refuse() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit "${3:-1}"
}

exists() { [ -e "$1" ] || [ -L "$1" ]; }

# Whether files can be made in the folder $1, which need not exist yet.
writable() {
    if exists "$1"; then [ -d "$1" ] && [ -w "$1" ]; else writable "$(dirname -- "$1")"; fi
}

# Sets part, version, stem and icd from the manifest in the folder $1.
describe() {
    [ -f "$1/manifest.toml" ] || refuse "missing: $1/manifest.toml" 'unpack the tarball again'
    format='' part='' version='' board='' icd=''
    while read -r key _ value && [ -n "$key" ]; do
        value=${value#\"} value=${value%\"}
        case $key in
            format) format=$value ;;
            part) part=$value ;;
            version) version=$value ;;
            board) board=$value ;;
            icd) icd=$value ;;
        esac
    done <"$1/manifest.toml"
    [ "$format" = 1 ] || refuse "$1/manifest.toml has the format '$format', not 1" \
        'run the installer that came with it'
    stem=oxcart-$part-$version-$board
}

# Prints each file below $1, with a NUL after it.
files_below() {
    for path in "$1"* "$1".[!.]* "$1"..?*; do
        if [ -d "$path" ] && [ ! -L "$path" ]; then
            files_below "$path/"
        elif exists "$path"; then
            printf '%s\0' "$path"
        fi
    done
}

# Prints each file that this folder should hold, a line each.
listed() { echo SHA256SUMS; cut -c 67- SHA256SUMS; }

# Names what is changed, missing or extra in the folder $1.
faults() (
    cd -- "$1"
    [ -s SHA256SUMS ] || { echo 'missing: SHA256SUMS'; exit; }
    sha256sum --check --strict --status SHA256SUMS 2>/dev/null && whole=yes || whole=''
    while read -r sum path; do
        if [ ! -f "$path" ]; then
            printf 'missing: %s\n' "$path"
        elif [ -L "$path" ] || { [ -z "$whole" ] && [ "$(sha256sum <"$path")" != "$sum  -" ]; }; then
            printf 'changed: %s\n' "$path"
        fi
    done <SHA256SUMS
    # With the list given twice, only a file that it lacks comes once.
    { { listed; listed; } | tr '\n' '\0'; files_below ''; } | sort -z | uniq -zu | tr '\n\0' '?\n' |
        while IFS='' read -r path; do printf 'extra: %s\n' "$path"; done
)

verify() {
    found=$(faults "$1")
    [ -z "$found" ] || refuse "$1 is not as it was released$nl$found" \
        'nothing was installed; unpack the tarball again, into an empty folder'
}

# Sets entry to the file that registers $part's driver.
find_entry() {
    if [ -n "$vendors" ]; then entry=$vendors/oxcart-$part.icd
    elif [ -L "$home/$part.entry" ]; then entry=$(readlink -- "$home/$part.entry")
    elif writable "$root$system_vendors"; then entry=$system_vendors/oxcart-$part.icd
    else entry=$prefix$system_vendors/oxcart-$part.icd
    fi
}

# Whether the path $1 lies in $part's active folder. A link may give the prefix another spelling.
is_active() {
    case $1 in
        */lib/oxcart/current/"$part"/*)
            [ "$(realpath -m -- "$root${1%/current/"$part"/*}")" = "$(realpath -m -- "$home")" ] ;;
        *) false ;;
    esac
}

is_our_program() { is_active "$(readlink -- "$root$prefix/bin/$1")"; }

# Refuses if switching to the folder $1 would replace another's file, or could not be finished.
require_room() {
    for program in "$1"/bin/*; do
        [ -f "$program" ] || continue
        name=${program##*/}
        writable "$root$prefix/bin" || refuse "cannot write to $prefix/bin" "$use_sudo"
        ! exists "$root$prefix/bin/$name" || is_our_program "$name" ||
            refuse "$prefix/bin/$name is there already, and is not oxcart's" \
                'remove it, or choose another --prefix'
    done
    [ -n "$icd" ] || return 0
    find_entry
    writable "$root${entry%/*}" || refuse "cannot write to ${entry%/*}" "$use_sudo"
    exists "$root$entry" || return 0
    registered=$(cat -- "$root$entry")
    case $registered in
        */lib/oxcart/current/*)
            is_active "$registered" || [ ! -e "$root$registered" ] ||
                refuse "$entry registers the driver in ${registered%/lib/oxcart/current/*}" \
                    'uninstall that one first, or choose other --vendors' ;;
        *) refuse "$entry is there already, and is not oxcart's" 'remove it, or choose other --vendors' ;;
    esac
}

# Puts the folder $1 beside the other versions.
stage() {
    [ "$1" != "$(realpath -m -- "$home/$stem")" ] || return 0
    if [ -d "$home/$stem" ] && [ -z "$(faults "$home/$stem")" ]; then return; fi
    copy=$(mktemp -d "$home/.new.XXXXXX")
    case $1 in
        # `oxcart deploy` unpacks here, and needs no second copy.
        */lib/oxcart/.upload/*) mv -T -- "$1" "$copy" ;;
        *) cp -RT -- "$1" "$copy" ||
            refuse "cannot copy the files to $home" 'free some space; the active version is as it was' ;;
    esac
    chmod -R u=rwX,go=rX "$copy"
    [ ! -d "$copy/bin" ] || chmod -R a+x "$copy/bin"
    # shellcheck disable=SC2046 # One word a line.
    (cd -- "$copy" && set -f && IFS=$nl && sync -- $(listed))
    rm -rf -- "${home:?}/$stem"
    mv -T -- "$copy" "$home/$stem"
}

# Prints the version's folder that $part has in the set $1, if it has one.
chosen() { ! exists "$1/$part" || basename -- "$(readlink -- "$1/$part")"; }

# Makes the folder called $1 the part's version in the next set.
choose() {
    before=$(chosen "$next")
    [ "$before" != "$1" ] || return 0
    [ -z "$before" ] || ln -sfn -- "../../$before" "$next/.previous/$part"
    ln -sfn -- "../$1" "$next/$part"
}

# Removes the links to programs that $part no longer has, and its entry if it has no driver.
withdraw() {
    for program in "$home/$last/$part"/bin/*; do
        name=${program##*/}
        if [ ! -e "$home/current/$part/bin/$name" ] && is_our_program "$name"; then
            rm -- "$root$prefix/bin/$name"
        fi
    done
    [ -L "$home/$part.entry" ] || return 0
    old=$(readlink -- "$home/$part.entry")
    [ -z "$icd" ] || [ "$old" != "$entry" ] || return 0
    ! is_active "$(cat -- "$root$old" 2>/dev/null)" || rm -- "$root$old"
    rm -- "$home/$part.entry"
}

# Links $part's programs into the prefix, and registers its driver.
announce() {
    describe "$home/current/$part"
    find_entry
    withdraw
    for program in "$home/current/$part"/bin/*; do
        [ -f "$program" ] || continue
        name=${program##*/}
        mkdir -p -- "$root$prefix/bin"
        exists "$root$prefix/bin/$name" || ln -s -- "$active/$part/bin/$name" "$root$prefix/bin/$name"
    done
    printf '%s %s is active in %s\n' "$part" "$version" "$active/$part"
    [ -n "$icd" ] || return 0
    mkdir -p -- "$root${entry%/*}"
    ln -sfn -- "$entry" "$home/$part.entry"
    printf '%s\n' "$active/$part/$icd" >"$root$entry.new"
    mv -T -- "$root$entry.new" "$root$entry"
    [ "${entry%/*}" = "$system_vendors" ] ||
        printf 'OpenCL programs find the driver when OCL_ICD_VENDORS is set to %s\n' "${entry%/*}"
}

# Removes the sets and versions that neither are active nor were just before.
tidy() {
    keep=/$(readlink -- "$home/current" "$home"/current/* "$home"/current/.previous/* || :)$nl
    for path in "$home"/.new.* "$home"/set.* "$home"/oxcart-*/manifest.toml; do
        path=${path%/manifest.toml}
        case $keep in *"/${path##*/}$nl"*) ;; *) rm -rf -- "$path" ;; esac
    done
}

# Removes a lock that another installer may be removing too, at which BusyBox's `rm -f` fails.
discard() { rm -f -- "$1" 2>/dev/null || [ ! -p "$1" ] || refuse "cannot remove $1" "$use_sudo"; }

# Waits until no process has the named pipe $1 open for writing, then removes it.
outwait() {
    # Opening a pipe only to read would wait for a writer, so this is one itself for a moment.
    # If the pipe has just gone, that fails or makes a plain file, which is removed as well.
    # shellcheck disable=SC2094
    (exec 8<>"$1" 7<"$1" 8>&- && cat <&7 >/dev/null) 2>/dev/null || [ ! -p "$1" ] ||
        refuse "another user's installer has locked $home" "$use_sudo"
    discard "$1"
}

# Sets rival to a lock in $home that is neither this installer's nor its caller's, if there is one.
find_rival() {
    for rival in "$home"/.lock.*; do
        case ${rival##*/} in "${mine##*/}" | "${OXCART_LOCK-}") continue ;; esac
        ! exists "$rival" || return 0
    done
    return 1
}

# Waits until this is the only installer at work in $home.
#
# Each installer puts a named pipe there and keeps it open. It goes on if it then sees no other, and
# else takes its own away and waits. The kernel closes a pipe however its process ends, so neither
# `kill -9` nor a power cut leaves a lock that holds, and no name is used twice, so removing a closed
# one is safe. flock(1) is not in coreutils.
lock() {
    failures=0 told=''
    while :; do
        while find_rival; do
            [ -n "$told" ] || printf 'waiting for any other installer in %s\n' "$home" >&2
            told=yes
            outwait "$rival"
        done
        # Another installer may remove the folder or the draft meanwhile, as it ends. With `command`,
        # a failed `exec` does not end the shell.
        if why=$(mkdir -p -- "$home" 2>&1) && draft=$(mktemp -u "$home/.draft.XXXXXX") &&
            why=$(mkfifo -m 600 -- "$draft" 2>&1) && command exec 9<>"$draft"; then
            mine=$home/.lock.$$${draft##*/.draft}
            why=$(mv -- "$draft" "$mine" 2>&1) && [ -p "$mine" ] || failures=$((failures + 1))
            if [ -p "$mine" ] && ! find_rival; then return; fi
            exec 9>&-
            discard "$mine"
        else
            failures=$((failures + 1))
        fi
        [ "$failures" -lt 10 ] || refuse "cannot lock $home: $why" \
            'free some space, or choose a --prefix on a Linux file system'
    done
}

# Gives up the lock, and removes the folders that were made only for it.
unlock() {
    [ "$action" = hold ] || rm -rf -- "$home"/.new.*
    rm -f -- "$home"/.draft.* 2>/dev/null || :
    discard "$mine"
    path=$home
    while [ "$path" != "$existing" ] && rmdir -- "$path" 2>/dev/null; do path=${path%/*}; done
}

action=install prefix='' vendors='' root='' force=''
while [ $# -gt 0 ]; do
    option=$1
    case $option in
        --prefix=* | --vendors=* | --root=*) value=${option#*=} ;;
        --prefix | --vendors | --root) value=${2-}; [ $# -lt 2 ] || shift ;;
        --verify | --stage | --tidy | --hold | --rollback | --uninstall) action=${option#--}; shift; continue ;;
        --force) force=yes; shift; continue ;;
        -h | --help) usage; exit ;;
        --) shift; break ;;
        -*) refuse "unknown option $option" 'sh install.sh --help lists them' 2 ;;
        *) break ;;
    esac
    shift
    case $value in
        '' | *"$nl"*) refuse "${option%%=*} needs a folder, on one line" "write ${option%%=*} DIR" 2 ;;
        \~/*) value=$HOME/${value#\~/} ;;
    esac
    value=$(realpath -ms -- "$value")
    case ${option%%=*} in
        --prefix) prefix=$value ;;
        --vendors) vendors=$value ;;
        --root) root=${value%/} ;;
    esac
done

here=$(realpath -- "$(dirname -- "$0")")
[ $# -gt 0 ] || set -- "$here"
for folder; do
    shift
    set -- "$@" "$(realpath -- "$folder")"
done
if [ -z "$prefix" ]; then
    case $here in
        "$root"*/lib/oxcart/oxcart-*) prefix=${here%/lib/oxcart/*} prefix=${prefix#"$root"} ;;
        *) if [ "$(id -u)" = 0 ]; then prefix=/usr/local; else prefix=$HOME/.local; fi ;;
    esac
fi
prefix=${prefix%/}
home=$root$prefix/lib/oxcart active=$prefix/lib/oxcart/current system_vendors=/etc/OpenCL/vendors
use_sudo='run this with sudo, or choose a folder of your own with --prefix'

mine=''
if [ "$action" != verify ]; then
    writable "$home" || refuse "cannot write to $home" "$use_sudo"
    existing=${home%/*}
    while [ -n "$existing" ] && ! exists "$existing"; do existing=${existing%/*}; done
    lock
    trap unlock EXIT
fi

case $action in hold)
    # An installer that is given this variable does not wait for this lock.
    echo "OXCART_LOCK=${mine##*/}"
    while timeout 60 sh -c 'read -r _'; do :; done
    exit
    ;;
verify | install | stage)
    for folder; do verify "$folder"; done
    if [ "$action" = verify ]; then echo 'every file is as it was released'; exit; fi
    [ -n "$force" ] || exists "$root/lib/ld-linux-aarch64.so.1" ||
        refuse 'this system cannot run 64-bit ARM programs: it has no /lib/ld-linux-aarch64.so.1' \
            'use a 64-bit system, such as Raspberry Pi OS (64-bit); a 64-bit kernel is not enough'
    for folder; do describe "$folder"; require_room "$folder"; done
    ;;
rollback | uninstall)
    for folder; do
        describe "$folder"
        exists "$home/current/$part" || refuse "$part is not installed in ${prefix:-/}" \
            'give the --prefix that it was installed with'
    done
    ;;
esac

case $action in stage) tidy ;; tidy) tidy; exit ;; esac
parts=''
for folder; do
    describe "$folder"
    parts="$parts $part"
    case $action in install | stage) stage "$folder" ;; esac
    [ "$action" != stage ] || printf '%s\n' "$prefix/lib/oxcart/$stem"
    shift
    set -- "$@" "$stem"
done
[ "$action" != stage ] || exit 0

last=$(readlink -- "$home/current" || echo none)
next=$(mktemp -d "$home/set.XXXXXX")
chmod 755 "$next"
[ "$last" = none ] || cp -RPT -- "$home/$last" "$next"
mkdir -p -- "$next/.previous"
changed=''
for part in $parts; do
    case $action in
        install) choose "$1"; shift ;;
        uninstall) rm -f -- "$next/$part" "$next/.previous/$part" ;;
        rollback)
            earlier=$(chosen "$next/.previous")
            [ -n "$earlier" ] || continue
            verify "$home/$earlier"
            choose "$earlier"
            ;;
    esac
    changed="$changed $part"
done
if [ -z "$changed" ]; then
    rm -r -- "$next"
    refuse "there is no earlier version in ${prefix:-/}" 'install the one that you want from its tarball'
fi

# From here on, a lost connection must not leave the job half done.
trap '' HUP INT PIPE TERM
ln -sfn -- "${next##*/}" "$home/.new.link"
mv -T -- "$home/.new.link" "$home/current"
said=$(for part in $changed; do
    if [ "$action" = uninstall ]; then icd=''; withdraw; echo "$part is removed"; else announce; fi
done)
tidy
set -- "$home"/current/*
exists "$1" || rm -r -- "$next" "$home/current"
printf '%s\n' "$said"
