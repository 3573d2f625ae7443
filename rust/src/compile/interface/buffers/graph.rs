//! Questions about types whose answers rest on each other, perhaps in circles.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::scalar::Scalars;

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) struct Answer {
    pub certain: Scalars,
    pub possible: Scalars,
}

/// How one answer bears on another.
#[derive(Clone, Copy)]
pub(super) enum Bearing {
    Same,
    /// It may be about other memory.
    Doubtful,
    /// If anything is computed, its type says nothing of the memory's.
    Punned,
}

#[derive(Default)]
struct QuestionNode {
    answer: Answer,
    /// The last of the edges from the questions that rest on this one.
    last_edge: Option<u32>,
}

struct QuestionEdge {
    asker: u32,
    bearing: Bearing,
    previous: Option<u32>,
}

impl Answer {
    fn with(self, other: Answer) -> Answer {
        Answer { certain: self.certain.with(other.certain), possible: self.possible.with(other.possible) }
    }
}

pub(super) struct Graph<Question> {
    numbers: FxHashMap<Question, u32>,
    nodes: Vec<QuestionNode>,
    edges: Vec<QuestionEdge>,
    unexamined: Vec<(u32, Question)>,
    /// The question that is being examined.
    current: u32,
}

impl<Question: Copy + Eq + Hash> Graph<Question> {
    pub fn new() -> Self {
        Graph {
            numbers: FxHashMap::default(),
            nodes: Vec::new(),
            edges: Vec::new(),
            unexamined: Vec::new(),
            current: 0,
        }
    }

    /// One that is yet to be examined. `ask` and `note` are about it.
    pub fn next_question(&mut self) -> Option<Question> {
        let (number, question) = self.unexamined.pop()?;
        self.current = number;
        Some(question)
    }

    pub fn number(&mut self, question: Question) -> u32 {
        *self.numbers.entry(question).or_insert_with(|| {
            self.unexamined.push((self.nodes.len() as u32, question));
            self.nodes.push(QuestionNode::default());
            self.nodes.len() as u32 - 1
        })
    }

    pub fn ask(&mut self, question: Question, bearing: Bearing) {
        let asked = self.number(question) as usize;
        let previous = self.nodes[asked].last_edge.replace(self.edges.len() as u32);
        self.edges.push(QuestionEdge { asker: self.current, bearing, previous });
    }

    pub fn note(&mut self, found: Answer) {
        let answer = &mut self.nodes[self.current as usize].answer;
        *answer = answer.with(found);
    }

    /// An answer only grows, and has few bits, so this is linear.
    pub fn spread(&mut self) {
        let mut changed: Vec<u32> = (0..self.nodes.len() as u32).collect();
        while let Some(number) = changed.pop() {
            let QuestionNode { answer, mut last_edge } = self.nodes[number as usize];
            let all = answer.certain.with(answer.possible);
            while let Some(edge) =
                last_edge.filter(|_| all != Scalars::NONE).map(|it| &self.edges[it as usize])
            {
                let (certain, possible) = match edge.bearing {
                    Bearing::Same => (answer.certain, answer.possible),
                    Bearing::Doubtful => (Scalars::NONE, all),
                    Bearing::Punned => (Scalars::NONE, Scalars::ALL),
                };
                let old = &mut self.nodes[edge.asker as usize].answer;
                let new = old.with(Answer { certain, possible });
                if std::mem::replace(old, new) != new {
                    changed.push(edge.asker);
                }
                last_edge = edge.previous;
            }
        }
    }

    pub fn answer(&self, question: Question) -> Option<Answer> {
        Some(self.nodes[*self.numbers.get(&question)? as usize].answer)
    }
}
