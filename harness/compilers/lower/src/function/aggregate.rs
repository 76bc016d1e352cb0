//! Picking and replacing the lanes of vectors. A variable index selects among them all.

use ir::Operand;

use super::Body;
use crate::{
    emit::{Relation, Word, Words},
    error::Result,
    int::Int,
};

impl<'a> Body<'a> {
    pub(super) fn extract_element(
        &mut self,
        vector: &'a Operand,
        index: &'a Operand,
    ) -> Result<Words> {
        let (vector, index) = (self.value(vector)?, self.value(index)?);
        let index = self.int(&index);
        let mut picked = vector.lane(0).words;
        for (position, lane) in vector.lanes().enumerate().skip(1) {
            let here = self.is_index(&index, position);
            picked = self.e.select_all(here, lane, &picked);
        }
        Ok(picked)
    }

    pub(super) fn insert_element(
        &mut self,
        vector: &'a Operand,
        element: &'a Operand,
        index: &'a Operand,
    ) -> Result<Words> {
        let (vector, element, index) =
            (self.value(vector)?, self.value(element)?, self.value(index)?);
        let index = self.int(&index);
        let lane = |(position, lane)| {
            let here = self.is_index(&index, position);
            self.e.select_all(here, &element.words, lane)
        };
        Ok(vector.lanes().enumerate().flat_map(lane).collect())
    }

    fn is_index(&mut self, index: &Int, position: usize) -> Word {
        if position.unbounded_shr(index.bits) != 0 {
            return Word::FALSE;
        }
        index.compare(&mut self.e, Relation::Eq, &index.like(position as u128))
    }

    pub(super) fn shuffle(
        &mut self,
        lhs: &'a Operand,
        rhs: &'a Operand,
        mask: &[Option<u32>],
    ) -> Result<Words> {
        let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
        let lanes: Vec<_> = lhs.lanes().chain(rhs.lanes()).collect();
        let pick =
            |index: &Option<u32>| *lanes.get(index.unwrap_or(0) as usize).unwrap_or(&lanes[0]);
        Ok(mask.iter().flat_map(pick).copied().collect())
    }
}
