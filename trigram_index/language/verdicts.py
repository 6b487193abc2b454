"""The kernel that gives texts their verdicts, and says which are mixed enough to judge again."""

from trigram_index.base.types import Int32s
from trigram_index.jit.kernels import fixed_kernel, int64, kernel
from trigram_index.language.judge import (
    GUESSED,
    MAYBE_MIXED,
    MAYBE_PASTED,
    NO_VERDICT,
    REJECTED,
    VERDICT_STEPS,
    JudgeWorkspace,
    judge,
)
from trigram_index.language.mixed import LONGEST_WHOLE
from trigram_index.language.sampling import may_hold_pasted_text
from trigram_index.language.sentences import add_foreign
from trigram_index.text.scan import prefetch_text, read_text, scan_span

# Foreign sentences with no more than this percentage of the words leave a verdict as it is.
_NEGLIGIBLE = 15
MAIN_PART = -2  # in place of a `given` verdict: the text is not to be parted again


@kernel
def _checked(
    workspace: JudgeWorkspace, verdict: int, length: int, first_word: int, stop_word: int
) -> int:
    """A flagged verdict, without its flags if the text's sentences bear it out.

    If `first_word` is negative, the workspace has only the text's characters, and it scans them.
    """
    words = first_word, stop_word
    if first_word < 0:
        start = int64(0)
        words = (
            start,
            scan_span(workspace.letters, workspace.scanned, start, length, start, start)[1],
        )
    plain, no_runs = verdict % MAYBE_MIXED, workspace.buffers.ngrams[:0]
    enough = 1 + (0 if verdict & MAYBE_PASTED else (words[1] - words[0]) * _NEGLIGIBLE // 100)
    language = plain // VERDICT_STEPS
    _, foreign = add_foreign(workspace, words, language, no_runs, int64(0), enough, True)
    return verdict if foreign >= enough else plain


@fixed_kernel
def judge_texts(
    workspace: JudgeWorkspace, strings: int, verdicts: Int32s, ranking: bool, given: int
) -> int:
    """Write each text's verdict to `verdicts`.

    `strings` is the `id` of a tuple of texts, or 0 for those in the workspace's scan. The last
    verdict is also returned, so one text needs no room in `verdicts`. A long text keeps its flags
    unchecked, until its excerpt comes with that verdict `given`.
    """
    letters, table, settings, scanned, sample, buffers, _ = workspace
    verdict = given
    for text in range(max(len(verdicts), 1)):
        if strings:
            if text + 1 < len(verdicts):
                prefetch_text(strings, text + 1, scanned.characters)
            span = int64(0), read_text(strings, text, scanned.characters, 0)
            words = int64(-1), int64(-1)
        else:
            span = scanned.text_characters[text], scanned.text_characters[text + 1] - 1
            words = scanned.text_words[text], scanned.text_words[text + 1]
        length = span[1] - span[0]
        checks = given != MAIN_PART and (length <= LONGEST_WHOLE or given != NO_VERDICT)
        # A guess is enough for a text that proves to be mixed. Any other is then read properly.
        for guess in (checks, False):
            if given < 0:
                verdict = judge(
                    letters, table, settings, scanned, sample, buffers, span, words, ranking, guess
                )
                if verdict != NO_VERDICT and may_hold_pasted_text(scanned.characters, *span):
                    verdict |= MAYBE_PASTED
            guessed = GUESSED <= verdict < REJECTED
            if checks and MAYBE_MIXED <= verdict < REJECTED:
                verdict = _checked(workspace, verdict, length, words[0], words[1])
            if not guessed or verdict >= MAYBE_MIXED:
                break
        if len(verdicts):
            verdicts[text] = verdict
    return verdict
