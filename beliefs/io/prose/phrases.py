"""The wording by which a reply states a vote, or holds one at a distance: parts of regular expressions.

Wording that makes a vote is listed in full, so that a phrase nobody foresaw gives a missing vote.
"""

BOX = "⟦"
"""Stands for the opening of ``\\boxed{}`` or of a tag such as ``<answer>``."""

# Labels

RATE = (
    r"(?:(?:the|our|its|current|policy|interest|federal|fed|funds|target|bank|benchmark|key) ){0,5}"
    r"(?:rates?|range|target|stance|level)"
)
MOVES = (
    r"lower(?:ing)?|cut(?:ting)?|reduc(?:e|ing|tion)|decreas(?:e|ing)|eas(?:e|ing)",
    rf"(?:keep|leav|hold|maintain)(?:e|ing)? (?:{RATE}|it|them) (?:unchanged|steady|on hold|where)"
    r"|hold(?:ing)?|unchanged|no change|maintain(?:ing)?|paus(?:e|ing)|status quo",
    r"rais(?:e|ing)|hik(?:e|ing)|increas(?:e|ing)|tighten(?:ing)?",
)
"""Words for the three moves of a policy rate. Any of them stands for a label that is another of them."""

NO_VOTE = r"none(?: of \w+(?: \w+)?)?|neither|abstain|abstention|undecided|unknown|unclear|unsure|n/a"

# Stating a vote

_FOREIGN_NOUN = (
    "respuesta|réponse|resposta|risposta|antwort|antwoord|jawaban|jawabannya|cevap|odpowiedź|ответ|voto"
    "|đáp án|उत्तर|الإجابة|الجواب|jibu|svar|svaret|vastaus|válasz|odpověď|răspuns|відповідь|απάντηση|উত্তর"
    "|คำตอบ|תשובה|پاسخ|sagot|idahun"
)
_FOREIGN_QUALITY = (
    "richtige|korrekte|endgültige|bonne|правильный|верный|окончательный|мой|doğru|poprawna|juiste"
)
_UNSPACED_NOUN = "答案|答え|回答|解答|正解|정답|답변"
NOUN = (
    "answer|vote|label|choice|decision|recommendation|verdict|selection|prediction|position|stance|pick"
    f"|conclusion|classification|rating|{_FOREIGN_NOUN}|{_UNSPACED_NOUN}"
)
QUALITY = (
    r"final|correct|right|best|true|actual|updated|revised|new|current|own|overall|policy|rate|single|only"
    r"|(?:most |more )?(?:likely|appropriate|accurate|plausible|suitable|reasonable|probable|prudent|fitting)"
    r"|closest|chosen|selected|preferred|recommended|predicted|definitive|corrected|proper|better|short"
)
_ADVERB = (
    "still|now|also|again|therefore|thus|hence|then|indeed|clearly|definitely|certainly|likely|most|probably"
    "|actually|ultimately|finally|firmly|strongly|confidently|respectfully|reluctantly|simply|instead|hereby"
    "|accordingly|personally|fully"
)
_IS = (
    rf"(?:(?:{_ADVERB}) )?(?:is|remains|stays|stands at"
    r"|(?:would|will|should|must|has to|seems to|appears to) (?:\w+ly |still )?(?:be|remain))"
)
_TOPIC = r"(?: (?:to|for|on|at|in|of|among) (?:th\w{1,3}|round) (?:[\w-]+ ){0,2}?[\w-]+| here| now| today| overall)?"
_QUOTED = r'(?:,? "[^"\n]{1,300}",?)?'
_OPTION = r"(?:option|choice|answer|letter|alternative|opción|letra|la|el|die|l'option|选项)"
_START = r"(?:^|(?<=[.!?,;:|(—–-] )|(?<=[|(\[—–]))"
_I = (
    rf"\b(?:I|we)(?:'ll|'d|'m|'re|'ve)?(?: (?:{_ADVERB}|will|would|shall|must|am|are|do|have|(?:have|going"
    rf"|want|like|decided|inclined|continue|choose) to)){{0,4}}"
)

FIELD = (
    rf"(?:{_START}|\b(?:my|our|the|la|a|ma|mi|die|meine) |\b(?=final ))(?:(?:{QUALITY}|{_FOREIGN_QUALITY}) ){{0,3}}"
    rf"(?:{NOUN}|(?:{QUALITY}) option)(?: (?:finale?|correct[ae]|corret?ta|akhir|đúng))?"
    rf"{_TOPIC}(?: \([^()\n]{{1,20}}\))?"
    rf"[\"']? ?(?:[:=|]|[—–-](?= )|(?=\n))|(?:{_UNSPACED_NOUN}) ?:|{BOX}"
)
"""A heading for the vote: "Final answer:", a table's cell, a box."""

STATEMENT = (
    rf"(?:{_START}|\b(?:my|our|the) |\b(?=(?:final|correct) ))(?:(?:{QUALITY})(?: and)? ){{0,3}}"
    rf"(?:answer|vote|label|choice|decision|recommendation|verdict|selection|prediction|position|stance|pick"
    r"|conclusion|rating|classification"
    rf"|(?:{QUALITY}) (?:option|statement|response|one|course(?: of action)?|action|move))"
    rf"{_TOPIC}{_QUOTED}(?:, \w+,)? (?:{_IS}|goes to)\b"
    rf"|{_I} (?:vot(?:e|ing)|choos(?:e|ing)|chosen|select(?:ing)?|pick|recommend(?:ing)?|favou?r|support|back"
    r"|prefer|propose|advocate|endorse|opt(?:ing)?|answer|say|lean(?:ing)?|settle on|cast my vote|in favou?r of"
    r"|(?:go|going|stay|staying|stick|sticking|remain) (?:with|to|at|for)|stand by|agree with"
    r"|(?:switch|chang|mov|shift|revis|updat)(?:e|ed|ing)?(?: my \w+)?(?: from [^.\n]{1,30}?)? to"
    rf"|(?:keep|keeping|maintain|reaffirm|confirm|stand by|stick (?:with|to)) my (?:\w+ )?(?:{NOUN})"
    r"(?: of| as| at| that)?)\b"
    rf"|{_START}mine(?: is\b|:)|{_I} (?:think|believe) (?:it is|it's)|\bthe (?:statement|claim) is(?= (?:true|false)\b)"
    r"|\b(?:we|the (?:fed|committee|fomc|bank)) (?:should|must|ought to)\b"
    rf"|\band (?:(?:{_ADVERB}|will) )?(?:vote|choose|(?:go|stay|stick) with"
    r"|switch(?: from [^.\n]{1,30}?)? to)\b"
    rf"|{_START}(?:voting|(?:going|staying|sticking) with|(?:switching"
    rf"|changing)(?: my \w+)?(?: from [^.\n]{{1,30}}?)? to)\b"
    rf"|\b(?:{_FOREIGN_NOUN})(?: (?:correct[ae]|corret?ta|finale?|yang benar|đúng))? (?:là|es|est|é|è|ist|lautet"
    rf"|is|adalah)\b"
    rf"|(?:{_UNSPACED_NOUN})(?:是|为|為|选|は|은|는)|故选|我选择?"
)
"""The start of a sentence that a vote completes: "the answer is", "I stay with"."""

FILLER = (
    rf"(?:[ \n:,=|\"'(\[{BOX}—–]|- |\(X\)|(?:{_ADVERB}|{_OPTION}|to|for|towards?|in favou?r of|that we|the|on"
    r"|(?-i:an?)(?= \w)|rate|interest|modest|small|further|another|quarter[ -]point"
    r"|\d{1,3}[ -]?(?:bps?|basis[ -]points?)(?= (?:rate|cut|hike|increase|reduction)))(?![a-z])){0,14}?"
)
"""What may stand between those and the label."""

ENDORSED = (
    r"(?:, [^,.\n]{1,60},| \([^()\n]{1,60}\)|(?<=\))(?: (?!(?:is|but|and|or|so|while|not)\b)[\w%-]+){1,6}?)?"
    rf" (?:{_IS}|seems|appears)(?:, \w+,| (?:{_ADVERB}))? "
    rf"(?:(?:the|my) (?:(?:{QUALITY}) ){{1,2}}(?:{NOUN}|option|one|call|move|course|statement)\b"
    r"|(?:my (?:vote|choice|pick)|(?:the|my) answer)\b|(?:correct|right|best)(?= ?(?:[.,;:!\n]|$|because"
    r"|since|as |here|too)))|\b (?:fits|works|matches) best\b"
)
"""After a label: "is the best answer"."""

CONCLUDES = (
    rf"\b(?:so|thus|therefore|hence|(?:it|that|this|which)(?: is|'s| (?:must|has to|should) be| leaves| gives"
    rf"| matches| corresponds to)|leaving|makes|making),? (?:{_OPTION} )?|: "
)
"""Before a label that ends a sentence: "so (C)."."""

OTHER_HEADING = (
    rf"(?:\b(?:{NOUN}|\w+ option)s?|\A\W*(?:[\w'-]+ ){{0,2}}"
    r"(?!(?:is|be|so|therefore|thus|hence|balance|short|overall|final|option|result|solution)\b)[\w'-]+)"
    r" ?:\s*\Z"
)
"""A heading that is not the vote's: "Confidence:", "Ann's vote:", "Draft answer:"."""

OTHER_OBJECT = (
    r"(?:cut|increase|decrease|reduction|easing|tightening) in "
    rf"(?!{RATE}|\d|(?:this|order|light|line|view|response)\b)"
)
"""A move of something other than the rate: "a cut in spending"."""

FOLLOWER = (
    r"because|since|as|given|based|due|but|and|or|so|though|although|while|despite|with|for|at|by|in|to|from"
    r"|is|was|seems|remains|would|which|after|until|unless|if|rather|instead|over|not|now|today|here|again|too"
    rf"|this (?:time|round|meeting|month)|steady|correct|{RATE}"
)
"""Words after which a label is still a label, unlike in "a catalyst", "no longer" or "lower inflation"."""

# Holding one at a distance

SENTENCE_END = r"[.!?][\"')]?(?: |$)|(?<!:)\n"
NEW_REASON = r"[;:]|\b(?:because|since|as|not|whether|than)\b"
NEW_CLAUSE = r";|\b(?:but|however|yet|nevertheless|nonetheless)\b"
NEW_PART = r",(?! that)|[—–]| - |\b(?:so|therefore|thus|hence|and(?= (?:I|the|my|now|will)\b))\b"
NEGATION = (
    r"\b(?:not|no(?! doubt|[,:])|never|none|neither|nor|against|cannot|without|unlikely|hardly|(?<!no )doubt\w*"
    r"|den(?:y|ies)|reject\w*|disagree\w*|dispute|wrong\w*|false\w*|incorrect\w*|mistake\w*|erroneous\w*|unsure"
    r"|except|distractor|trap|misconception|least|worst|weakest|almost|rule[sd]? out|pas|nicht|não|non"
    r"|nunca|tidak|не)\b|n't\b|不|否"
)
SUPPOSITION = (
    r"\b(?:(?<!even )if|unless|whether|suppos\w+|assum\w+|imagine|otherwise|in (?:that|which) case|provided that"
    r"|hypothetical\w*|were (?:\w+ ){1,3}to|had (?:the|it|we|I)|maybe|perhaps|possibl[ey]|might|tempt\w+"
    r"|for example|for instance|e\.g|format|template|example|in the form|si|wenn)\b"
    r"|^\W*(?:should|were|had|once|when)\b|如果"
)
ANOTHER_TIME = (
    r"\b(?:initially|originally|previously|earlier|at first|first glance|naively|normally|usually|typically"
    r"|historically|ordinarily|eventually|later"
    r"|(?:last|next|previous|prior|first|future) (?:time|round|meeting|month|year|quarter)s?|used to)\b"
)
REPORTS = (
    r"\b(?:(?:say|claim|argue|suggest|believe|think|conclude|insist|maintain|propose|assert|contend|feel"
    r"|write|expect|hope)s?"
    r"|said|thought|wrote|felt|told|claimed|argued|suggested|believed|concluded|insisted|maintained|proposed"
    r"|states|stated|asserted|answered|replied|responded|voted|chose|picked|gave|got|claiming|arguing|saying"
    r"|suggesting|stating|asks?|asked|argument that|idea that|view that)\b"
)
OWN_REPORT = (
    rf"(?:{_I}(?: can)?|\b(?:(?:safe|fair|reasonable|me|us) to|and)(?: (?:{_ADVERB}))?) (?:say|argue"
    rf"|suggest|believe|think|conclude"
    rf"|maintain|propose|feel|concluded)\b"
    r"|\b(?:this|which|evidence|data|analysis|calculations?|results?)(?: \w+ly)? suggests?\b|\b(?:that"
    r"|having|being) said\b"
    r"|\bon second thought\b"
)
PEER = (
    r"\b(?:agents?|members?|peers?|colleagues?|others|majority|minority|panelists?|debaters?|experts?|players?"
    r"|opponents?|hawks?|doves?|chair|governor|user|students?|they|their|he|his|she|her|you|your|agente)\b"
)
IN_THEIR_VIEW = (
    r"\b(?:according to|per|según|selon|laut)\b|\b(?:'s|s'|their|his|her|your) (?:view|opinion|mind|logic)\b"
)
EXAMINES = (
    r"\b(?:consider|go through|check|examine|evaluate|look(?:ing)? at|(?:start|begin) with"
    r"|eliminat\w+|exclud\w+|discard\w*)\b"
)
DRAWS_ON = (
    r"\b(?:based on|considering|after \w+ing|taking into|in light of)[^:,\n]*"
    r"|(?<!think )\b\w+(?: \d)? (?:is|are) (?:right|correct)(?=:)"
)
"""Peers may be named in these without the statement being theirs."""

AS_ASKED = r"\b(?:json|requested|required) format|\byour?\b"
AFFIRMS = (
    rf"(?:{OWN_REPORT}|\b(?:agree|concur|convinced|persuaded|confident|certain|sure|clear|evident|apparent|obvious"
    r"|likely|conclusion|concluded?|deduced?|determined?|infer|find|found|see|know|reali[sz]e|confirms?|means|follows"
    r"|shows?|indicates?|impl(?:y|ies)|proves?|appears|seems|reaffirm|reiterate|tells us|no doubt|in agreement"
    r"|my \w+ \w+)\b)(?: (?:with|now|again|\w+ly)\b.*)? that\W*\Z"
)
"""The ways to say "that ..." and mean it."""

DISMISSED = (
    r"\b(?:(?:is|are|was|seems|looks|would be|be)(?: \w+ly)? (?:incorrect|wrong|false|a mistake|premature|tempting"
    r"|unlikely|a trap|a distractor|ruled out|not (?:\w+ )?(?:correct|right|answer|it))|incorrect\b|wrong\b)"
    r"|✗|❌|[:—–-] ?(?:no[,.]|too \w+)"
)
ADDRESSES = (
    r"\A, (?:I (?:see|agree|disagree|understand|(?:can|cannot|can't|won't) (?:help|answer|assist|say|tell)"
    r"|(?:don't|do not) know)|(?:I'm )?sorry|you|agent|that(?:'s| is) (?:a|true|fair)|and (?:we|you))\b"
)
"""After an opening word that is no vote: a "Yes" to a peer, a refusal, or "Raise, and we risk a slump"."""

MODAL = r"\A(?:I|we|the (?:fed|committee|fomc|bank))\b(?:'d|.* (?:would|should|must|ought)\b)"

# Changing one's mind

RECONSIDERS = (
    r"\b(?:wait[,!—]|hmm+\b|on second thoughts?|scratch that|correction:"
    r"|I (?:take (?:that|it) back|retract|withdraw|am (?:undecided|torn))"
    r"|let me (?:reconsider|rethink|re-?check|redo))"
)
DISOWNS = (
    r"\b(?:that|this)(?:(?: is|'s| was) (?:wrong|incorrect|mistaken|impossible|not (?:right|correct))"
    r"| (?:can't|cannot) be (?:right|correct)| contradicts the (?:premise|question|problem))"
)
TURNS = (
    r"(?:^|[.!?,] )(?:actually\b|no[,:]|oops|sorry)"
    r"|\b(?:on reflection|I was (?:wrong|mistaken)|chang(?:e|ed|ing) my (?:mind|vote|answer))"
)
INFERS = (
    r"\b(?:so|thus|therefore|hence|leaves|make that|I mean),? (?:it(?:'s| is| must be) )?(?:option )?\(?\Z"
    r"|, it(?:'s| is) (?:option )?\(?\Z"
)
REVISES = r"\b(?:final\w*|now|updated|revised|corrected|actually|switch\w*|instead|after all)\b"
SETTLES = rf"\b(?:I|my|so|therefore|thus|hence|conclusion|overall)\b|{BOX}"
