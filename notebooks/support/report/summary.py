"""What we found, in plain sentences that follow from the verdicts and the exported numbers.

The README and the report's first page both show them. A notebook that has no outputs has no finding.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from rso import verdicts
from rso.notebook import RSOS
from rso.results.formats import interval
from rso.results.style import label
from support.report import budgets
from support.report.claims import Claim, first_claims
from support.report.markup import as_text, listed
from support.report.sources import Notebooks, numbers

YES, NO, OPEN, UNTESTED = "yes", "no", "open", "untested"
OUTCOMES = (
    dict.fromkeys([verdicts.REPRODUCED, verdicts.MATCHED, verdicts.HOLDS], YES)
    | dict.fromkeys([verdicts.CONTRADICTED, verdicts.NOT_MATCHED, verdicts.COUNTER_EXAMPLE, verdicts.MISPRINT], NO)
    | {verdicts.INCONCLUSIVE: OPEN, verdicts.NOT_TESTED: UNTESTED}
)


@dataclass(frozen=True)
class Finding:
    #: Whole sentences that are true without the details.
    headline: str
    details: list[str]
    #: The notebooks that have the evidence, by the words of their links.
    evidence: dict[str, str]

    def line(self) -> str:
        links = ", ".join(f"[{words}](notebooks/{name}.ipynb)" for words, name in self.evidence.items())
        return " ".join([f"- **{as_text(self.headline)}**", *map(as_text, self.details), f"({links})"])


def is_judged_again(claim: Claim) -> bool:
    return bool(claim["again"]) and OUTCOMES[claim["verdict"]] == OPEN and outcome(claim["again"]) != UNTESTED


def outcome(claim: Claim) -> str:
    return outcome(claim["again"]) if claim.get("again") and is_judged_again(claim) else OUTCOMES[claim["verdict"]]


def claims_of(notebooks: Notebooks, home: str) -> list[Claim]:
    return [claim for claim in first_claims(notebooks) if claim["home"] == home]


def problem_of(claim: Claim) -> str:
    return claim["name"].split()[0]


def by_outcome(claims: list[Claim]) -> dict[str, str]:
    """The problems that have each outcome, best first. A problem with several claims has the worst of theirs."""
    order, problems = [YES, OPEN, UNTESTED, NO], dict[str, str]()
    for claim in claims:
        problems[problem_of(claim)] = max(outcome(claim), problems.get(problem_of(claim), YES), key=order.index)
    groups = {kind: [problem for problem in problems if problems[problem] == kind] for kind in order}
    return {kind: listed(group) for kind, group in groups.items() if group}


def quoted(claims: list[Claim]) -> str:
    return listed(f"“{claim['claim']}”" for claim in claims)


def operators_win(notebooks: Notebooks) -> Finding | None:
    claims = [claim for claim in claims_of(notebooks, "lu_tables") if "beat" in claim["claim"]]
    if not claims:
        return None
    wordings = {
        YES: "On average, RSOs beat Q-learning and the paper's other baseline on {}.",
        OPEN: "On {} our trials don't tell whether RSOs beat the paper's two baselines.",
        UNTESTED: "On {} this run is too small to compare RSOs with the paper's two baselines.",
        NO: "On {} RSOs don't beat both baselines as the paper says.",
    }
    headline, details = " ".join(wordings[kind].format(names) for kind, names in by_outcome(claims).items()), []
    if guessed := dict.fromkeys(problem_of(claim) for claim in claims if "assumed" in claim["ours"]):
        headline += f" We had to guess some settings of {listed(guessed)}."
    if again := {problem_of(claim): claim["again"]["more_trials"] for claim in claims if is_judged_again(claim)}:
        counts = listed(f"{trials} on {problem}" for problem, trials in again.items())
        details.append(f"Where the paper's number of trials didn't settle it, we ran fresh ones: {counts}.")
    return Finding(headline, details, {"gains": "lu_tables"} | ({"more trials": "more_trials"} if again else {}))


def scores_agree(notebooks: Notebooks) -> Finding | None:
    claims = [claim for claim in claims_of(notebooks, "lu_tables") if "published" in claim["claim"]]
    if not claims:
        return None
    wordings = {
        YES: "agree with the published ones on {}",
        OPEN: "are too noisy to check the published ones on {}",
        UNTESTED: "come from too small a run to check the published ones on {}",
        NO: "differ from the published ones on {}",
    }
    first, *others = (wordings[kind].format(names) for kind, names in by_outcome(claims).items())
    clauses = [first, *(clause.replace("the published ones", "them") for clause in others)]
    details = []
    if fitted := [problem_of(claim) for claim in claims if claim["verdict"] == verdicts.MATCHED]:
        details.append(f"On {listed(fitted)} that is weak evidence, since we chose the settings that came closest.")
    if missed := [problem_of(claim) for claim in claims if claim["verdict"] == verdicts.NOT_MATCHED]:
        details.append(f"On {listed(missed)} the cause may be our guess at the settings.")
    return Finding(f"Our test scores {', and '.join(clauses)}.", details, {"scores": "lu_tables"})


def theorem_names(claims: list[Claim]) -> str:
    names = [claim["where"].partition(", ")[2] for claim in claims]
    if len(names) > 1 and all(name.startswith("Theorem ") for name in names):
        return f"Theorems {listed(name.removeprefix('Theorem ') for name in names)}"
    return listed(names)


def theory(notebooks: Notebooks, home: str) -> Finding | None:
    if not (claims := claims_of(notebooks, home)):
        return None
    held, failed = ([claim for claim in claims if outcome(claim) == kind] for kind in (YES, NO))
    clauses, details = [], []
    if len(held) == 1:
        clauses.append(f"{theorem_names(held)} ({quoted(held)}) held in every case that we tried")
    elif held:
        share = "all" if len(held) == len(claims) else len(held)
        clauses.append(f"Of the paper's {len(claims)} theoretical claims, {share} held in every case that we tried")
    if failed:
        clauses.append(f"{theorem_names(failed)} {'fails' if len(failed) == 1 else 'fail'} as printed")
    for verdict in (verdicts.MISPRINT, verdicts.COUNTER_EXAMPLE):
        if faulty := [claim for claim in failed if claim["verdict"] == verdict]:
            details.append(f"{theorem_names(faulty)} {'has' if len(faulty) == 1 else 'each have'} a {verdict}.")
    if repaired := [claim for claim in failed if re.search(r"\(holds in [^)]*\)$", claim["repaired"])]:
        subject = "each" if len(repaired) == len(failed) > 1 else theorem_names(repaired)
        details.append(f"A repaired version of {subject} held.")
    if unsettled := len(claims) - len(held) - len(failed):
        details.append(f"This run leaves {unsettled} of the {len(claims)} claims unsettled.")
    headline = ", but ".join(clauses) or "This run settles none of the theorems"
    return Finding(f"{headline}.", details, {"theory": home})


def maze(notebooks: Notebooks) -> Finding | None:
    claims = claims_of(notebooks, "cliff_walking")
    if not (main := next((claim for claim in claims if "faster" in claim["claim"]), None)):
        return None
    headline = {
        YES: "In our version of the paper's maze, exploration-conscious agents learn faster than Q-learning.",
        NO: "In our version of the paper's maze, the conscious agents don't both learn faster than Q-learning.",
        OPEN: "Our trials don't tell whether exploration-conscious agents learn faster in the paper's maze.",
        UNTESTED: "This run is too small to compare the agents in the paper's maze.",
    }[outcome(main)]
    details = ["We had to guess the maze's layout and the learning settings."]
    if outcome(main) != UNTESTED and (seen := re.search(r"seen under (\d+ of the \d+)", main["ours"])):
        details.append(f"They learn faster under {seen[1]} choices of settings that we tried.")
    if failed := [claim for claim in claims if claim is not main and outcome(claim) == NO]:
        details.append(f"We did not find what the paper also says: {quoted(failed)}.")
    return Finding(headline, details, {"maze": "cliff_walking"})


def deep(notebooks: Notebooks) -> Finding | None:
    suites = {"MuJoCo": claims_of(notebooks, "mujoco"), "Atari": claims_of(notebooks, "atari")}
    if not any(suites.values()):
        return None
    sentences, details, untested = [], [], []
    for suite, claims in suites.items():
        groups = {kind: [claim for claim in claims if outcome(claim) == kind] for kind in (YES, NO, OPEN)}
        if not any(groups.values()):
            untested.append(suite)
            continue
        sentences.append(f"On {suite} our runs support {len(groups[YES])} of the paper's {len(claims)} claims.")
        for kind, words in {YES: "They support", NO: "They go against", OPEN: "They leave open"}.items():
            details += [f"{words} {quoted(groups[kind])} on {suite}."] if groups[kind] else []
    if untested:
        sentences.append(f"Our runs on {listed(untested)} are too few or too short to test the paper's claims there.")
    if runs := budgets.deep_runs(notebooks, "mujoco"):
        steps, trials = budgets.MUJOCO["steps"], budgets.MUJOCO["trials"]
        full = [f"{size.trials} on {listed(tasks)}" for size, tasks in runs.items() if size.length >= steps]
        details.append(
            f"The paper has {trials} trials of {steps:,} steps on each of {len(budgets.TASKS)} MuJoCo tasks; "
            f"at that length we have {listed(full) if full else 'none'}."
        )
    if games := budgets.deep_runs(notebooks, "atari"):
        details.append(
            f"Our longest Atari runs have {next(iter(games)).length:,} of its {budgets.ATARI_STEPS:,} steps."
        )
    return Finding(" ".join(sentences), details, {"MuJoCo": "mujoco", "Atari": "atari"})


def marked(table: pd.DataFrame, mark: str) -> list[str]:
    """The columns that have a clear gain, ▲, or a clear loss, ▼."""
    return [column for column in table if table[column].astype(str).str.contains(mark).any()]


def fair_race(notebooks: Notebooks) -> Finding | None:
    if (overall := numbers(notebooks, "tables/fair_race-overall.csv")) is None:
        return None
    overall = overall.set_index("method").dropna(subset="improvement")
    rsos = overall[overall.index.isin(RSOS)]
    winners = [label(name) for name in rsos.index[rsos.improvement_low > 0.5]]
    result = (
        f"{listed(winners)} still {'beats' if len(winners) == 1 else 'beat'}" if winners else "no RSO clearly beats"
    )
    best = overall.loc[overall.improvement.idxmax()]
    chance = interval(best.improvement, best.improvement_low, best.improvement_high, 2)
    details = [
        f"Of its {len(overall)} rivals, {label(best.name)} has the best chance that a trial beats one of Q-learning's: "
        f"{chance}, where 0.5 is a tie."
    ]
    headline = f"When every method is tuned alike, {result} Q-learning across the problems."
    if (gains := numbers(notebooks, "tables/fair_race-gains.csv")) is not None:
        ahead = marked(gains[gains.method.isin(map(label, RSOS))], "▲")
        only = "only " if len(ahead) < len(gains.columns.drop("method")) else ""
        if ahead:
            headline += f" Problem by problem, an RSO is clearly ahead {only}on {listed(ahead)}."
        else:
            headline += " On no single problem is an RSO clearly ahead."
    return Finding(headline, details, {"a fair race": "fair_race"})


def exploration(notebooks: Notebooks) -> Finding | None:
    if (gains := numbers(notebooks, "tables/operator_or_exploration-epsilon-greedy.csv")) is None:
        return None
    wins, losses = marked(gains, "▲"), marked(gains, "▼")
    claim = "RSOs do more than change how the agent explores."
    detail = "Under plain ε-greedy, whose exploration ignores the size of the gaps, "
    detail += f"one beats Q-learning at some ε on {listed(wins)}" if wins else "none clearly beats Q-learning"
    detail += f"; one loses at some ε on {listed(losses)}." if losses else "."
    headline = claim if wins else f"Nothing shows that {claim}"
    return Finding(headline, [detail], {"operator or exploration": "operator_or_exploration"})


def randomness(notebooks: Notebooks) -> Finding | None:
    if (table := numbers(notebooks, "tables/randomness-counts.csv")) is None:
        return None
    counts = table.filter(like="random β").stack().str.extract(r"(\d+) ▲ and (\d+) ▼ of (\d+)").astype(int)
    better, worse, total = counts.sum()
    headline = (
        f"With the paper's settings, a random β {'sometimes' if better else 'never clearly'} beat a constant one."
    )
    detail = f"Against the constant of the same mean it was clearly better in {better} of {total} comparisons, "
    return Finding(headline, [f"{detail}and clearly worse in {worse}."], {"randomness": "randomness"})


FINDERS: dict[str, list[Callable[[Notebooks], Finding | None]]] = {
    "lu": [operators_win, scores_agree, lambda notebooks: theory(notebooks, "rso_theory")],
    "shani": [maze, lambda notebooks: theory(notebooks, "exploration_theory"), deep],
    "studies": [fair_race, exploration, randomness],
}
SUBJECTS = {"lu": "Robust stochastic operators", "shani": "Exploration-conscious RL", "studies": "Beyond the papers"}


def findings(notebooks: Notebooks) -> dict[str, list[Finding]]:
    return {part: [found for find in finders if (found := find(notebooks))] for part, finders in FINDERS.items()}


def lines(found: list[Finding]) -> str:
    return "\n".join(finding.line() for finding in found)


def for_readme(notebooks: Notebooks) -> str:
    return "".join(f"\n{SUBJECTS[part]}:\n\n{lines(found)}\n" for part, found in findings(notebooks).items() if found)
