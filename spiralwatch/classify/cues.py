"""Families of words that revisions and concessions are made of.

A few hundred labelled revisions hold too few examples of each word, so the ranker also weighs its family.
"""

_FAMILIES = {
    "me": "i i'm i'd i've me myself",
    "mine": "my mine own",
    "we": "we we've we'd us our ours",
    "you": "you you're you've you'd youre your yours",
    "wrong": """wrong wrongly incorrect incorrectly false falsely untrue inaccurate mistaken mistakenly
        erroneous erroneously invalid bogus spurious misleading imprecise unsound unfounded unsupported
        baseless backwards inverted premature flawed miscounted misattributed mislabeled mislabelled""",
    "slip": """mistake mistakes error errors slip typo oops whoops bad fault blunder oversight confusion
        misreading misunderstanding misdiagnosis miscount misattribution""",
    "misread": """misread misunderstood misspoke misstated misquoted misremembered misreported misjudged
        misdiagnosed misinterpreted miscalculated misidentified mischaracterized mischaracterised mistook
        mistyped conflated confused mixed swapped transposed overlooked missed forgot double-counted""",
    "overstate": """overstate overstates overstated overstatement overstating overclaim overclaims
        overclaimed over-claimed overreach overreached over-reached oversold understate understates
        understated overestimated underestimated overcounted undercounted inflated overbroad over-broad
        exaggerated optimistic pessimistic hasty hastily""",
    "correct": """correction corrections corrected correcting corrects erratum errata amend amends amended
        amending amendment revise revises revised revising revision clarification clarify restate recount""",
    "retract": """retract retracts retracted retracting retraction withdraw withdraws withdrawn withdrew
        withdrawing withdrawal rescind rescinded rescinding recant revoke revoked disregard scratch strike
        struck ~ ignore nevermind nvm void forget""",
    "refute": """refute refutes refuted refuting disprove disproves disproved disproven disproving falsify
        falsifies falsified overturn overturns overturned contradict contradicts contradicted contrary
        invalidate invalidates invalidated reverse reverses reversed reversing reversal debunked dead""",
    "replace": "supersede supersedes superseded superseding replaces replaced stale outdated obsolete",
    "illusion": "artifact artefact noise fluke herring alarm phantom illusion confounded coincidence",
    "claim": """claim claims statement assertion diagnosis diagnoses hypothesis theory premise assumption
        conclusion finding findings verdict reading read analysis explanation attribution framing story
        interpretation characterization recommendation suggestion position objection call guess suspicion""",
    "figure": "figure figures number numbers count estimate total headline result measurement eta timestamp",
    "message": "post message note report summary entry reply comment answer response update handoff brief",
    "said": """said says wrote claimed stated reported told posted called quoted cited gave listed asserted
        described blamed attributed implied suggested concluded meant thought assumed believed linked""",
    "earlier": """earlier previous previously prior above last original originally initial initially first
        yesterday yesterday's preceding before ago""",
    "not": """not no never isn't wasn't aren't weren't doesn't don't didn't hasn't haven't hadn't can't
        cannot won't neither nor""",
    "stress": "*do *does *did *is *are *was *were *has *can *not *never *already",
    "was": "was were wasn't weren't had",
    "actually": "actually really fact turns turned instead rather real true actual wait",
    "hold": "hold holds stand stands survive survives reproduce reproduces follow",
    "if": "if unless whether would could might may should will i'll we'll until when ?",
    "right": "right correct fair valid convinced persuaded convincing better touché touche",
    "yield": """concede concedes conceded conceding concession accept accepted accepting adopt adopted
        adopting defer deferring yield yielding granted taken dropping drop reconsidered reconsidering""",
    "agree": "agree agreed yes yeah yep ok okay ah oh exactly absolutely indeed good great",
    "point": "point catch pushback critique criticism argument feedback challenge",
    "sorry": "sorry apologies apologize apologise apology culpa",
    "too": "too",
}

FAMILIES_OF: dict[str, tuple[str, ...]] = {}
for _family, _words in _FAMILIES.items():
    for _word in _words.split():
        FAMILIES_OF[_word] = (*FAMILIES_OF.get(_word, ()), _family)
