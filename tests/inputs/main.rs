//! Files as people have them: their forms, their repairs, their limits and the study check.

use cellsift_testing as common;

mod check;
mod damage;
mod forms;
mod limits;
mod meaning;
mod roles;
mod support;
