import { Disclosure } from "../../components/Disclosure";
import { Message, Notices } from "../../components/Message";
import { Step } from "../../components/Step";
import { recipe } from "../../state/recipe";
import { interruption, review, reviewAgain } from "../../state/review";
import { ComparisonForm } from "./ComparisonForm";
import { CovariatesForm } from "./CovariatesForm";
import { Findings } from "./Findings";
import { MethodsForm } from "./MethodsForm";
import "./design.css";

export function DesignStep() {
  const { data, study, findings = [], group = "" } = review.value ?? {};
  const design = recipe.value && { ...recipe.value.design, group: recipe.value.design.group || group };
  return (
    <Step
      id="design"
      number={3}
      title="Design"
      done={study?.problem === null}
      waiting={
        !data &&
        !interruption.value &&
        "Choose what to compare and what to adjust for, once your data are in."
      }
    >
      {data && design && data.columns.length > 0 && (
        <>
          <ComparisonForm
            columns={data.columns}
            samples={data.samples.length}
            design={design}
            shownReference={study?.reference ?? null}
          />
          <CovariatesForm columns={data.columns} samples={data.samples.length} design={design} />
        </>
      )}
      {study && (
        <div class="well stack-s">
          {study.sentences.map((sentence) => (
            <p key={sentence}>{sentence}</p>
          ))}
          <p>
            <strong>{study.reach.summary}</strong> {study.reach.obstacle} {study.reach.sizes}
          </p>
          <Notices notices={study.notices} />
        </div>
      )}
      {interruption.value ? (
        <Message tone="warning">
          <div class="row spread">
            {interruption.value}
            <button type="button" class="small" onClick={reviewAgain}>
              Check again
            </button>
          </div>
        </Message>
      ) : (
        <Findings findings={findings} ready={study?.problem === null} />
      )}
      <div id="methods">
        <Disclosure
          summary="Published methods, and options"
          initiallyOpen={Boolean(recipe.value?.methods.length)}
        >
          <MethodsForm study={study ?? null} />
        </Disclosure>
      </div>
    </Step>
  );
}
