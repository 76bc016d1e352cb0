use std::{fs, process::Command, thread, time::Duration};
use warpcheck_toolchain::{End, Finished, Limits, Scratch};

const AMPLE: Limits = Limits::with_time(Duration::from_secs(600));

fn shell(script: &str, limits: Limits) -> Finished {
    Scratch::new().unwrap().run(Command::new("sh").args(["-c", script]), limits).unwrap()
}

#[test]
fn the_status_and_both_streams_are_kept() {
    let finished = shell("echo out; echo $TMPDIR/err >&2; exit 3", AMPLE);
    assert_eq!((finished.end, finished.log.as_str()), (End::Exit(3), "out\nerr\n"));
    assert_eq!(shell("kill -KILL $$", AMPLE).end, End::Signal(9));
}

#[test]
fn a_tool_ends_with_all_that_it_started() {
    let briefly = Limits::with_time(Duration::from_secs(2));
    for (script, limits, end) in [
        ("sleep 900 & echo $!; wait", briefly, End::OutOfTime),
        ("timeout 900 sh -c 'echo $$; exec sleep 900'; true", briefly, End::OutOfTime),
        ("echo $$; kill -STOP $$", briefly, End::OutOfTime),
        (
            "setsid sh -c 'echo $$ > $TMPDIR/id; exec sleep 900' & until grep -s . $TMPDIR/id; do :; done",
            AMPLE,
            End::Exit(0),
        ),
    ] {
        let finished = shell(script, limits);
        assert_eq!(finished.end, end, "{script}");
        let stat = format!("/proc/{}/stat", finished.log.trim().parse::<u32>().unwrap());
        let is_alive = || fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z "));
        let waits =
            (0..600).take_while(|_| is_alive()).map(|_| thread::sleep(Duration::from_millis(50)));
        assert!(waits.count() < 600, "a process outlived `{script}`");
    }
}

#[test]
fn a_flood_is_stopped_and_its_log_cut() {
    let finished = shell("yes", Limits { output: 1 << 20, ..AMPLE });
    assert_eq!(finished.end, End::TooMuchOutput);
    assert!(finished.log.len() < 300 << 10);
}

#[test]
fn a_child_that_eats_memory_is_stopped() {
    let glutton = "head -c 300000000 /dev/zero | (tail -c 200000000 | sleep 900)";
    assert_eq!(shell(glutton, Limits { memory: 50 << 20, ..AMPLE }).end, End::OutOfMemory);
}
