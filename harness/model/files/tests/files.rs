use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind, Read},
    os::{
        fd::AsRawFd,
        unix::fs::{FileTypeExt, PermissionsExt, symlink},
    },
    path::Path,
    process::Command,
};
use warpcheck_files::{self as files, Draft, Editable, HardLinks, Mib, ParseError};

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn text_is_the_same_however_it_was_saved() {
    let text = "größer\n\nzwei\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(unit).collect()
    };
    let saved: [Vec<u8>; 5] = [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(files::decode(&bytes), text);
    }
    assert_eq!(files::decode(b"; gr\xf6\n"), "; gr\u{fffd}\n");
}

#[test]
fn a_file_or_a_stream_over_the_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 20).unwrap();
    assert_eq!(files::read_bytes(file.path(), Mib(1)).unwrap().len(), 1 << 20);
    file.as_file().set_len((1 << 20) + 1).unwrap();
    let endless = files::read_stream(io::repeat(0), Mib(1));
    for result in [files::read_bytes(file.path(), Mib(1)), endless] {
        assert_eq!(result.unwrap_err().to_string(), "it is larger than the limit of 1 MiB");
    }
}

#[test]
fn an_errors_column_counts_characters() {
    assert_eq!(ParseError::after("one\ngrö", "bad").to_string(), "2:4: bad");
}

#[test]
fn an_edited_file_keeps_its_mark_and_line_ends_and_other_encodings_are_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\u{feff}a\r\n").unwrap();
    let editable = Editable::read(file.path()).unwrap();
    assert_eq!(editable.text, "a\n");
    editable.save("a\nb\n").unwrap();
    assert_eq!(read(&file), "\u{feff}a\r\nb\r\n");
    fs::write(&file, b"gr\xf6").unwrap();
    assert_eq!(Editable::read(file.path()).unwrap_err().kind(), ErrorKind::InvalidData);
}

#[test]
fn links_are_followed_even_to_what_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    for (link, target) in [("first", "second"), ("second", "linked/file"), ("linked", "new/real")] {
        symlink(target, at(link)).unwrap();
    }
    for contents in ["made", "replaced"] {
        files::write(&at("first"), contents.as_bytes()).unwrap();
        assert_eq!(read(at("new/real/file")), contents);
        assert!(["first", "second", "linked"].iter().all(|link| at(link).is_symlink()));
    }
    symlink("loop", at("loop")).unwrap();
    assert!(files::write(&at("loop"), b"").is_err() && at("loop").is_symlink());
}

#[test]
fn a_pipe_is_written_to() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut reader = File::options().read(true).write(true).open(&pipe).unwrap();
    files::write(&pipe, b"text").unwrap();
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
    let mut received = [0; 4];
    reader.read_exact(&mut received).unwrap();
    assert_eq!(&received, b"text");
}

#[test]
fn a_file_that_a_shell_opened_is_added_to() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "old ").unwrap();
    files::write(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref(), b"new").unwrap();
    assert_eq!(read(&file), "old new");
}

#[test]
fn permissions_are_kept_and_hard_links_are_updated_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let [file, twin] = ["file", "twin"].map(|name| folder.path().join(name));
    fs::write(&file, "the first").unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    fs::hard_link(&file, &twin).unwrap();
    files::write(&file, b"second").unwrap();
    Draft::new(&file, HardLinks::Leave, |out| out.write_all(b"third")).unwrap().publish().unwrap();
    assert_eq!([read(&twin), read(&file)], ["second", "third"]);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_draft_that_fails_leaves_the_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    fs::write(&file, "old").unwrap();
    assert!(Draft::new(&file, HardLinks::Update, |_| Err(ErrorKind::StorageFull.into())).is_err());
    assert_eq!((read(&file).as_str(), fs::read_dir(&folder).unwrap().count()), ("old", 1));
}
