//! Which methods can serve a study.

use crate::notice::list;
use crate::study::Study;
use crate::{Method, MethodError};

impl Method {
    /// Why the method cannot serve `study`, in a sentence.
    pub fn obstacle(self, study: &Study) -> Option<String> {
        self.about().obstacle(study).map(|obstacle| format!("{} {obstacle}.", self.about().name))
    }

    /// Says why the method cannot serve `study`, and names those that can.
    pub fn check(self, study: &Study) -> Result<(), MethodError> {
        let Some(obstacle) = self.obstacle(study) else { return Ok(()) };
        let suitable: Vec<_> = Self::suitable(study).map(|method| method.about().name).collect();
        let advice = if suitable.is_empty() {
            "No method serves this design".to_owned()
        } else {
            format!("{} can serve this study", list(suitable))
        };
        Err(MethodError::Unsuitable(format!("{obstacle} {advice}")))
    }

    /// The methods that can serve `study`, the recommended one first.
    pub fn suitable(study: &Study) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|method| method.about().obstacle(study).is_none())
    }
}
