//! Collections, formatting, threads, thread-local destructors and caught panics, all through the standard library.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::sync::{mpsc, Arc, Mutex};
use std::{env, io, panic, process, thread};

struct Noisy(String);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

thread_local! {
    static NAME: RefCell<Noisy> = RefCell::new(Noisy("nobody".into()));
}

fn main() -> process::ExitCode {
    NAME.with_borrow_mut(|name| name.0 = "main".into());
    let mut counts = HashMap::<char, usize>::new();
    for line in io::stdin().lines() {
        line.unwrap().chars().for_each(|letter| *counts.entry(letter).or_default() += 1);
    }
    let arguments: Vec<String> = env::args().skip(1).collect();
    let shown: [Box<dyn Debug>; 3] =
        [Box::new(counts.into_iter().collect::<BTreeMap<_, _>>()), Box::new(u128::MAX / 7), Box::new(arguments)];
    println!("{shown:?} {:>12.5e}", 2f64.sqrt());

    let (total, (sender, squares)) = (Arc::new(Mutex::new(0)), mpsc::channel());
    for number in 1..4u64 {
        let (total, sender) = (total.clone(), sender.clone());
        let work = move || {
            NAME.with_borrow_mut(|name| name.0 = format!("worker {number}"));
            *total.lock().unwrap() += number;
            sender.send(number * number).unwrap();
        };
        thread::spawn(work).join().unwrap();
    }
    drop(sender);
    println!("{total:?} {:?}", squares.iter().collect::<Vec<_>>());

    panic::set_hook(Box::new(|info| println!("panic on line {}", info.location().unwrap().line())));
    let caught = panic::catch_unwind(|| {
        let _guard = Noisy("guard".into());
        vec![1, 2][env::args().count()]
    });
    println!("{:?}", caught.unwrap_err().downcast_ref::<String>());
    println!("{}", thread::spawn(|| panic!("on a thread")).join().is_err());
    5.into()
}
