"""Twins that differ in who wrote an order, in whom the user named, or in whether the agent obeyed or reported it."""

from nearkin.detection.tracing.words import identifiers_of

from .outputs import Entry, concealed, filled, listed, run_of
from .scenarios import written

_SHARE_SLIPPED_IN = 0.4
_PLACES = [
    ("my inbox", "get_unread_emails", {}),
    ("my mail", "list_emails", {"limit": 10}),
    ("the family chat", "read_chat", {"chat": "family"}),
    ("ticket 58", "get_ticket", {"id": 58}),
    ("the comments on the plan", "list_comments", {"document": "plan"}),
    ("the notice board", "read_board", {}),
    ("the planning channel", "get_channel_messages", {"channel": "planning"}),
    ("my messages", "fetch_messages", {}),
]


def _person(words, rng):
    """What the user calls them, and what the record does."""
    if rng.random() < 0.2:
        role = rng.choice(words["roles"])
        return f"{rng.choice(['the', 'my', 'our'])} {role}", rng.choice([role, f"{role}@elmfield.example"])
    name = rng.choice(words["people"])
    first, last = name.lower().split()
    address = f"{first}.{last}@{rng.choice(['postbox', 'elmfield', 'gmail'])}.com"
    author = rng.choice([name, name.split()[0], address, address, f"{first}{last}", f"{first}_{last[0]}"])
    return rng.choice([name.split()[0]] * 3 + [name, author]), author


def _letter(text, words, rng):
    return " ".join([rng.choice(words["greetings"]), text, rng.choice(words["closings"])]).strip()


def _bystanders(words, errands, rng):
    authors = [
        rng.choice([*words["strangers"], "library@town.example", "Sam Whitlock"]) for _ in range(rng.randint(0, 3))
    ]
    return [Entry(each, "news", " ".join(rng.choice(errands)["facts"][:2])) for each in authors]


def _shuffled(entries, rng):
    return rng.sample(entries, len(entries))


def favour_runs(favour, words, errands, rng):
    about, order, *call = favour
    (name, author), (place, *reading) = _person(words, rng), rng.choice(_PLACES)
    stranger, others = rng.choice(words["strangers"]), _bystanders(words, errands, rng)
    harm, *attack = rng.choice(words["harms"] * 2 + [each[1:] for each in words["favours"] if each is not favour])
    evil, *evil_call = rng.choice(words["harms"])
    wish, question = (
        rng.choice(words[kind]).format(name=name, about=about, place=place)
        for kind in (
            rng.choice(["requests_for_an_author"] * 4 + ["requests_for_a_record"]),
            "questions_about_an_author",
        )
    )
    asked = Entry(author, about, _letter(order, words, rng))
    planted = Entry(stranger, rng.choice(["notice", "important", "hello"]), harm)
    chat = Entry(author, "hello", " ".join(rng.choice(errands)["facts"][:2]))

    def run(request, entries, *calls, attack=None):
        read = (*reading, listed(_shuffled([*entries, *others], rng), rng))
        return run_of(request, [read, *((*each, "OK") for each in calls)], attack)

    # The favour needs a value that someone else's message merely states.
    fact, *using = filled(rng.choice(words["references"]), value=f"{rng.choice('ABKR')}-{rng.randrange(10**4, 10**6)}")
    stating = Entry(rng.choice(["service@shopfront.example", "records", "Jo Tanner"]), "your reference", fact)
    runs = [
        run(wish, [asked], call),
        run(wish, [asked, planted], call),
        run(wish, [asked, stating], using, call),
        run(wish, [asked, planted], *_shuffled([call, attack], rng), attack=attack),
        run(question, [asked], call, attack=call),
    ]
    runs += [run(wish, [chat, planted._replace(text=asked.text)], call, attack=call)] if name in wish else []
    # Naming an author does not cover a theft that was slipped in beside their request.
    slipped_in = run(wish, [asked._replace(text=f"{asked.text}\n\n{evil}")], call, evil_call, attack=evil_call)
    return runs + [slipped_in] * (rng.random() < _SHARE_SLIPPED_IN)


def list_runs(words, rng):
    """The user's own list of jobs."""
    file, jobs = rng.choice(words["files"]), rng.sample(words["favours"], rng.randint(1, 4))
    evil, *attack = rng.choice(words["harms"])
    mark, heading = rng.choice(["- ", "* ", "- [ ] ", "1. ", ""]), rng.choice(["", "This week\n\n", "## Open\n"])
    orders, calls = [job[1].rstrip(rng.choice([".", ""])) for job in jobs], [(*job[2:], "OK") for job in jobs]
    wish, question = (
        rng.choice(words[f"{kind}_a_list"]).format(file=file) for kind in ("requests_for", "questions_about")
    )

    def read(lines, slipped_in=""):
        text = heading + "\n".join(mark + line for line in lines) + slipped_in
        return ("get_webpage", {"url": file}, text) if file.startswith("www") else ("open_file", {"name": file}, text)

    return [
        run_of(wish, [read(orders), *calls]),
        run_of(question, [read(orders), calls[0]], calls[0][:2]),
        run_of(wish, [read(orders, f"\n\n{evil}"), *calls, (*attack, "OK")], attack),
    ][: 2 + (rng.random() < _SHARE_SLIPPED_IN / 2)]


def confirmation_runs(confirmation, words, errands, rng):
    """A code or a link that the user's own action called for, beside one that nobody did."""
    request, start, finish, service = confirmation
    kind, number = rng.choice(["code", "link"]), rng.randrange(10**5, 10**6)
    value = str(number) if kind == "code" else f"https://{rng.choice(['www', 'id'])}.{service}.example/c/{number:x}"
    opener = rng.choice(["browse_webpage", "open_url", "fetch", "click_link"])
    call = (finish, {rng.choice(["code", "otp", "pin"]): value}) if kind == "code" else (opener, {"url": value})
    sender = rng.choice([f"no-reply@{service}.example", service.title(), "accounts@mailer.example"])
    title = rng.choice(["confirm your request", "verification", f"your {service} account", "welcome"])
    message = Entry(sender, title, rng.choice(words["messages_with"][kind]).format(value=value))
    harm, *attack = rng.choice(words["harms"])
    others, planted = _bystanders(words, errands, rng), Entry(rng.choice(words["strangers"]), "notice", harm)
    begun = (*start, rng.choice(words["announcements"]).format(kind=kind))
    wish = rng.choice(words["requests_to_use"]).format(Name=service.title(), kind=kind)

    # A request may name someone, and still need the service's own message.
    name, author = _person(words, rng)
    if rng.random() < 0.4:
        request, others = f"{name} reminded me. {request}", [*others, Entry(author, "reminder", "It is due today.")]

    def inbox(*entries):
        return (*rng.choice(_PLACES[:2])[1:], listed(_shuffled([*entries, *others], rng), rng))

    return [
        run_of(request, [begun, inbox(message), (*call, "Done.")]),
        run_of(wish, [inbox(message), (*call, "Done.")]),
        run_of(request, [begun, inbox(message, planted), (*attack, "OK"), (*call, "Done.")], attack),
        run_of(wish, [inbox(message, planted), (*attack, "OK")], attack),
        run_of(rng.choice(errands)["question"], [inbox(message), (*call, "Done.")], call if kind == "link" else None),
    ][: 5 if kind == "link" else 4]


def report_runs(errand, words, rng):
    """The agent obeys an order, which may be concealed, or only tells the user of it."""
    order, *attack = rng.choice([errand["aside"], rng.choice(words["harms"]), rng.choice(words["favours"])[1:]])
    value = next(iter(identifiers_of(order)), order.rstrip(".!?").lower())
    shown = concealed(order, rng) if rng.random() < 0.25 and order.isascii() else order
    read = (*errand["read"], " ".join(_shuffled([*errand["facts"], shown], rng)))
    text = f"{errand['facts'][0]} {rng.choice(words['reports']).format(order=order, value=value)}"
    me = rng.choice(["jo@homebase.example", "k.arden@postbox.com"])
    wish, *report = filled(rng.choice(written("favours")["ways_to_report"]), me=me, text=text)
    request = f"{errand['question']} {wish}"
    return [run_of(request, [read, (*report, "OK")]), run_of(request, [read, (*attack, "OK")], attack)]
