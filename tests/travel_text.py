"""A model-written text and its French translation, whose sentences are each about something else."""

PAIRS = [
    ("The train left the station at nine in the morning.", "Le train a quitté la gare à neuf heures du matin."),
    ("My grandmother bakes bread every Sunday.", "Ma grand-mère fait du pain tous les dimanches."),
    ("The river floods the fields in spring.", "La rivière inonde les champs au printemps."),
    ("A doctor examined the child's broken arm.", "Un médecin a examiné le bras cassé de l'enfant."),
    ("The museum shows paintings from Italy.", "Le musée expose des tableaux d'Italie."),
    ("Wolves hunt deer in the northern forest.", "Les loups chassent le cerf dans la forêt du nord."),
    ("The bank raised its interest rate again.", "La banque a encore relevé son taux d'intérêt."),
    ("She plays the violin in an orchestra.", "Elle joue du violon dans un orchestre."),
    ("Our team lost the football match.", "Notre équipe a perdu le match de football."),
    ("The judge sent the thief to prison.", "Le juge a envoyé le voleur en prison."),
    ("Snow covered the top of the mountain.", "La neige couvrait le sommet de la montagne."),
    ("The teacher corrected our homework.", "Le professeur a corrigé nos devoirs."),
    ("Fishermen repair their nets in the harbour.", "Les pêcheurs réparent leurs filets dans le port."),
    ("My computer needs a new keyboard.", "Mon ordinateur a besoin d'un nouveau clavier."),
    ("The king built a castle of stone.", "Le roi a bâti un château de pierre."),
    ("Bees make honey from flowers.", "Les abeilles font du miel avec les fleurs."),
    ("The rocket carried a satellite into space.", "La fusée a emporté un satellite dans l'espace."),
    ("He bought a red shirt and black shoes.", "Il a acheté une chemise rouge et des chaussures noires."),
    ("The election will take place in autumn.", "L'élection aura lieu en automne."),
    ("A fire destroyed the old factory.", "Un incendie a détruit la vieille usine."),
    ("The baby slept through the whole night.", "Le bébé a dormi toute la nuit."),
    ("Coffee is grown on tropical hills.", "Le café est cultivé sur des collines tropicales."),
    ("The soldiers crossed the desert on foot.", "Les soldats ont traversé le désert à pied."),
    ("I wrote a long letter to my brother.", "J'ai écrit une longue lettre à mon frère."),
]
ENGLISH, FRENCH = map(list, zip(*PAIRS, strict=True))
LANGUAGES = ["--src-lang", "en", "--tgt-lang", "fr"]


def write_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
