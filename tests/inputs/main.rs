//! Files as people have them: their forms, their repairs, their limits and the study check.

use cellsift_testing as common;

mod cases;
mod check;
mod confounding;
mod damage;
mod folders;
mod forms;
mod ids;
mod labels;
mod limits;
mod meaning;
mod roles;
mod support;
