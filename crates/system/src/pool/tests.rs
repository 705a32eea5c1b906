use super::queue::{Job, LaneId, MAX_YIELD, Queue};
use super::*;
use std::sync::mpsc;

fn job(priority: Priority, due: Instant, lane: Option<LaneId>) -> Job {
    Job { priority, due, lane, work: Box::new(|_| {}) }
}

#[test]
fn a_job_waits_until_more_urgent_work_has_ended() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    queue.push(job(Priority::Background, now, None));
    queue.push(job(Priority::Urgent, now, None));
    let (first, activity, _) = queue.start_next(now).unwrap();
    assert_eq!(first.priority, Priority::Urgent);
    assert!(queue.start_next(now).is_none());
    queue.end(activity);
    assert_eq!(queue.start_next(now).unwrap().0.priority, Priority::Background);
}

#[test]
fn urgent_work_that_hangs_or_never_lets_up_delays_a_job_only_briefly() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    queue.begin_outside_work(now);
    queue.push(job(Priority::Normal, now, None));
    queue.begin_outside_work(now + MAX_YIELD / 2);
    assert_eq!(queue.next_start(), Some(now + MAX_YIELD));
    assert!(queue.start_next(now + MAX_YIELD).is_some());

    let later = now + MAX_YIELD * 2;
    queue.push(job(Priority::Normal, later, None));
    assert_eq!(queue.next_start(), Some(later));
}

#[test]
fn a_replacement_starts_no_later_than_the_job_that_it_replaces() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    let lane = Some(queue.new_lane());
    assert!(queue.push(job(Priority::Urgent, now, lane)).is_none());
    assert!(queue.push(job(Priority::Background, now + MAX_YIELD, lane)).is_some());
    assert_eq!(queue.start_next(now).unwrap().0.priority, Priority::Urgent);
    assert!(queue.is_empty());
}

#[test]
fn a_lane_runs_only_the_latest_of_the_jobs_that_waited() {
    let lane = Pool::default().lane();
    let (ran, log) = mpsc::channel();
    let (release, gate) = mpsc::channel::<()>();
    let first = ran.clone();
    lane.run(Priority::Normal, move |_| {
        first.send(0).unwrap();
        gate.recv().unwrap();
    });
    assert_eq!(log.recv(), Ok(0));
    for number in 1..=3 {
        let ran = ran.clone();
        lane.run(Priority::Normal, move |_| ran.send(number).unwrap());
    }
    release.send(()).unwrap();
    lane.wait_until_idle();
    assert_eq!(log.try_iter().collect::<Vec<_>>(), [3]);
}

#[test]
fn dropping_a_lane_cancels_its_running_job_and_drops_its_waiting_one() {
    let lane = Pool::default().lane();
    let (started, tokens) = mpsc::channel();
    let (_release, gate) = mpsc::channel::<()>();
    let second = started.clone();
    lane.run(Priority::Normal, move |cancel| {
        started.send(cancel.clone()).unwrap();
        drop(started);
        gate.recv().unwrap_err();
    });
    let token = tokens.recv().unwrap();
    lane.run(Priority::Normal, move |cancel| second.send(cancel.clone()).unwrap());
    assert!(!token.is_cancelled());
    drop(lane);
    assert!(token.is_cancelled());
    assert!(tokens.recv().is_err());
}

#[test]
fn jobs_that_block_or_panic_do_not_keep_others_from_running() {
    let pool = Pool::default();
    let (done, results) = mpsc::channel();
    let gates: Vec<_> = (0..8).map(|_| mpsc::channel::<()>()).collect();
    let (_releases, gates): (Vec<_>, Vec<_>) = gates.into_iter().unzip();
    for gate in gates {
        pool.spawn(Priority::Normal, move |_| _ = gate.recv());
    }
    let lane = pool.lane();
    lane.run(Priority::Normal, |_| panic!("on purpose"));
    lane.wait_until_idle();
    lane.run(Priority::Normal, move |_| done.send("ran").unwrap());
    assert_eq!(results.recv(), Ok("ran"));
}
