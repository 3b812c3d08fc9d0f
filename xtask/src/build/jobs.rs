//! One job limit for all that runs at once. A free turn goes to the highest priority that waits.

use Kind::{Local, Spread};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};

/// A pipe holds at least this many answers.
pub const MAX_JOBS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Takes a core of this machine.
    Local,
    /// Takes a worker's core. Who asks for this may be given a local turn instead.
    Spread,
}

pub struct Jobs(Mutex<State>);

/// By priority, and then by age.
type Id = (Reverse<u64>, u64);

struct State {
    /// Like all arrays here, by [`Kind`].
    limits: [usize; 2],
    accounts: BTreeMap<Id, Account>,
    opened: u64,
}

struct Account {
    wanted: [usize; 2],
    held: [usize; 2],
    grant: Box<dyn Fn(Kind, Kind) + Send>,
}

/// One who asks for turns. Dropping it gives back all that it holds.
pub struct Client<'a> {
    jobs: &'a Jobs,
    id: Id,
}

impl Jobs {
    pub fn new(local: usize, spread: usize) -> Self {
        Self(State { limits: [local, spread], accounts: BTreeMap::new(), opened: 0 }.into())
    }

    pub fn limit(&self, kind: Kind) -> usize {
        self.0.lock().unwrap().limits[kind as usize]
    }

    /// Halves the local limit, unless it is one already, and returns the new one.
    pub fn reduce(&self) -> Option<usize> {
        let limit = &mut self.0.lock().unwrap().limits[Kind::Local as usize];
        (*limit > 1).then(|| {
            *limit /= 2;
            *limit
        })
    }

    /// `grant` is called for each turn, with the kinds asked for and given. It must not block.
    pub fn client(&self, priority: u64, grant: impl Fn(Kind, Kind) + Send + 'static) -> Client<'_> {
        let mut state = self.0.lock().unwrap();
        state.opened += 1;
        let id = (Reverse(priority), state.opened);
        state.accounts.insert(id, Account { wanted: [0; 2], held: [0; 2], grant: Box::new(grant) });
        Client { jobs: self, id }
    }

    /// Waits for one local turn, which lasts until the result is dropped.
    pub fn turn(&self, priority: u64) -> Client<'_> {
        let (grant, granted) = mpsc::channel();
        let client = self.client(priority, move |_, _| _ = grant.send(()));
        client.want(Kind::Local);
        granted.recv().expect("the account lasts as long as the client");
        client
    }

    fn change(&self, change: impl FnOnce(&mut BTreeMap<Id, Account>)) {
        let State { limits, accounts, .. } = &mut *self.0.lock().unwrap();
        change(accounts);
        let held = |index: usize| accounts.values().map(|account| account.held[index]).sum();
        let mut free: [usize; 2] =
            std::array::from_fn(|index: usize| limits[index].saturating_sub(held(index)));
        for account in accounts.values_mut() {
            for (asked, given) in [(Local, Local), (Spread, Spread), (Spread, Local)] {
                let granted = account.wanted[asked as usize].min(free[given as usize]);
                free[given as usize] -= granted;
                account.wanted[asked as usize] -= granted;
                account.held[given as usize] += granted;
                (0..granted).for_each(|_| (account.grant)(asked, given));
            }
        }
    }
}

impl Client<'_> {
    pub fn want(&self, kind: Kind) {
        self.change(|account| account.wanted[kind as usize] += 1);
    }

    pub fn give_back(&self, kind: Kind) {
        self.change(|Account { held, .. }| {
            held[kind as usize] = held[kind as usize].saturating_sub(1)
        });
    }

    fn change(&self, change: impl FnOnce(&mut Account)) {
        self.jobs.change(|accounts| change(accounts.get_mut(&self.id).expect("it is open")));
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        self.jobs.change(|accounts| drop(accounts.remove(&self.id)));
    }
}

#[cfg(test)]
mod tests {
    use super::{Jobs, Kind::Local};

    #[test]
    fn a_free_turn_goes_to_the_highest_priority() {
        let (jobs, (grant, granted)) = (Jobs::new(2, 0), std::sync::mpsc::channel());
        let [low, high] = [1, 9].map(|priority| {
            let grant = grant.clone();
            jobs.client(priority, move |_, _| grant.send(priority).unwrap())
        });
        let given = || Vec::from_iter(granted.try_iter());
        (0..4).for_each(|_| low.want(Local));
        high.want(Local);
        assert_eq!(given(), [1, 1]);
        low.give_back(Local);
        assert_eq!(given(), [9]);
        assert_eq!((jobs.reduce(), jobs.reduce()), (Some(1), None));
        low.give_back(Local);
        assert_eq!(given(), [0; 0]);
        drop(high);
        assert_eq!(given(), [1]);
    }
}
