// The library's errors and notes that can reach the page. Each is given as the library words it, with {0}
// for what varies; then in French; and then in other English, where the library's advice does not suit the page.

export const MESSAGES = {
  // Queries
  "{0} is no regular expression that RE2 reads ({1}). Mend it{2}": [
    "{0} n’est pas une expression régulière. Vérifiez ses parenthèses et ses crochets, ou ôtez ses barres obliques.",
    "{0} is not a regular expression ({1}). Mend it, or leave out its slashes.",
  ],
  "{0} has no {1}s to look for.{2}": [
    "{0} ne contient aucun mot à chercher. Pour trouver la ponctuation, lancez l’explorateur avec --punctuation.",
    "{0} has no word to look for. To find punctuation, start the explorer with --punctuation.",
  ],
  "{0} is several words. Give one word or pattern.": ["{0} fait plusieurs mots. Donnez un seul mot ou motif."],
  "The alternatives in this phrase combine in over {0} ways. Give fewer.": [
    "Les variantes de cette expression se combinent de plus de {0} façons. Donnez-en moins.",
  ],
  "A pattern has at most {0} characters. Shorten it.": ["Un motif a au plus {0} caractères. Raccourcissez-le."],
  "A query has at most {0} patterns, not {1}. Give fewer{2}": [
    "Une requête a au plus {0} motifs, et non {1}. Donnez-en moins.",
    "A query has at most {0} patterns, not {1}. Give fewer.",
  ],
  "Found nowhere: {0}. Check{1}": ["Aucune occurrence : {0}.", "Found nowhere: {0}."],

  // The filter
  "Unknown field {0}. Choose from: {1}.": ["Le champ {0} n’existe pas. Choisissez parmi : {1}."],
  "Cannot read the condition {0}. Write a field{1}": [
    "La condition {0} est illisible. Écrivez un champ, un signe parmi = != < <= > >=, et une valeur.",
    "Cannot read the condition {0}. Write a field, one of = != < <= > >=, and a value.",
  ],
  "Cannot read the condition {0}. Give each{1}": [
    "La condition {0} est illisible. Ajoutez les conditions une à une, et mettez entre guillemets droits une valeur qui contient <, > ou =.",
    "Cannot read the condition {0}. Add each condition on its own, and quote a value that holds <, > or =.",
  ],
  "In the condition {0}, {1} takes one value. Give one.": [
    "Dans la condition {0}, donnez une valeur, et une seule, après {1}.",
  ],
  "In the condition {0}, write the date as YEAR-MONTH-DAY.": [
    "Dans la condition {0}, écrivez la date ainsi : ANNÉE-MOIS-JOUR.",
  ],
  "In the condition {0}, write the number with no comma.": [
    "Dans la condition {0}, écrivez le nombre sans virgule : les décimales suivent un point.",
  ],
  "There is no such document: the corpus has {0}.": ["Ce document n’existe pas : le corpus en compte {0}."],

  // Fields and groups
  "In the field {0}, {1} may be {2} with a thousands separator, or the decimal {3}. Save the column with no separator, or with more decimals.":
    [
      "Dans le champ {0}, {1} peut valoir {2} ou {3}. Enregistrez la colonne sans séparateur de milliers, ou avec plus de décimales.",
    ],
  "In the field {0}, {1} seems to be a spreadsheet's number for a day. Format the column as YEAR-MONTH-DAY, and save it again.":
    [
      "Dans le champ {0}, {1} semble être le numéro qu’un tableur donne à un jour. Mettez la colonne au format ANNÉE-MOIS-JOUR, puis enregistrez-la.",
    ],
  "In {0}, {1} and {2} are two groups. Respell one to join them.": [
    "Dans {0}, {1} et {2} font deux groupes. Corrigez l’une des graphies pour les réunir.",
  ],
  "No document has a value in {0}. Group by another field.": [
    "Aucun document n’a de valeur dans {0}. Groupez selon un autre champ.",
  ],
  "No document has a {0} (YEAR-MONTH-DAY) in {1} ({2}). Group by another field.": [
    "Aucun document n’a dans {1} de valeur à mettre en tranches. Groupez selon un autre champ.",
  ],
  "No text has a value for {0}. Check{1}": [
    "Aucun de ces textes n’a de valeur dans {0}. Choisissez un autre champ.",
    "None of these texts has a value in {0}. Choose another field.",
  ],
  "Documents left out, with no value in {0}: {1}.": ["Documents écartés, sans valeur dans {0} : {1}."],
  "Documents left out, with no {0} (YEAR-MONTH-DAY) in {1}: {2}.": ["Documents écartés, sans valeur dans {1} : {2}."],
  "Groups left out, with no words: {0}, such as {1}.": ["Groupes écartés, car ils n’ont aucun mot : {0}, dont {1}."],
  "Side {0} has {1} documents and {2} with no unit. Give each{3}": [
    "Dans l’un des groupes, le champ choisi pour mélanger manque à des documents : {2} sur {1}. Choisissez-en un autre.",
    "In one group, {2} of the {1} documents have no value in the field that is shuffled. Choose another.",
  ],

  // Too little text, or too much
  "Keyness needs at least 2 groups{0}": [
    "Aucun autre texte n’a de mots à comparer.",
    "No other text has words to compare.",
  ],
  "{0} needs at least {1} texts, not {2}. Give more{3}": [
    "Il faut au moins {1} textes ou groupes qui aient des mots, et il y en a {2}.",
    "It takes at least {1} texts or groups with words, and there are {2}.",
  ],
  "{0} terms are too many for {1} texts. Set{2}": [
    "{0} mots distincts, c’est trop pour {1} textes. Choisissez une autre distance, ou filtrez.",
    "{0} distinct words are too many for {1} texts. Choose another distance, or filter them.",
  ],
  "The text has no {0}s to train on. Give more text.": ["Le texte est trop court pour entraîner un modèle."],
  "There are no symbols, so no frequencies. Give a text that has some.": [
    "Ces textes ont trop peu de lettres.",
    "These texts have too few letters.",
  ],
  "No {0}-gram was counted. Count a longer text.": [
    "Ces textes ont trop peu de lettres.",
    "These texts have too few letters.",
  ],

  // Reading the files
  "Skipped {0} file{1}, hidden or of another kind: {2}": ["Fichiers ignorés, cachés ou d’un autre type : {0} ({2})."],
  "Files named more than once are read once: {0}, such as {1}.": [
    "Fichiers nommés plusieurs fois et lus une seule : {0}, dont {1}.",
  ],
  "{0} describes the files beside it, and is not read as text. To use its fields, name it with `metadata`.": [
    "{0} décrit les fichiers voisins, et n’est pas lu comme un texte. Pour en utiliser les champs, donnez-le à --metadata.",
    "{0} describes the files beside it, and is not read as text. To use its fields, name it with --metadata.",
  ],
  "Of the results of filter in {0}, only {1} is read. To read {2} or {3}, give its path.": [
    "Des résultats de filter dans {0}, seul {1} est lu. Pour lire {2} ou {3}, donnez son chemin.",
  ],
  "Results of filter are not read beside their inputs: {0} files.": [
    "Les résultats de filter ne sont pas lus à côté de leurs sources : {0} fichiers.",
  ],
  "The run of filter into {0} has not finished. Run it again.": [
    "L’exécution de filter vers {0} n’est pas terminée. Relancez-la.",
  ],
};

// What the library counts, in a note that goes on with a number and an example.
export const COUNTED = {
  "Documents left out as they meet {0} in another case only": [
    "Documents écartés, car ils ne remplissent « {0} » qu’avec d’autres majuscules",
  ],
  "Documents kept as they meet {0} by their case only": [
    "Documents gardés, car seules leurs majuscules leur font remplir « {0} »",
  ],
  "Documents left out as {0} cannot compare their {1}": [
    "Documents écartés, car « {0} » ne peut comparer leur champ {1}",
  ],
  "Documents left out, with no value in {0}": ["Documents écartés, sans valeur dans {0}"],
  "Documents left out, with no {0} (YEAR-MONTH-DAY) in {1}": [
    "Documents écartés, sans valeur à mettre en tranches dans {1}",
  ],
  "Documents with no row in {0}": ["Documents sans ligne dans {0}"],
  "Files with no row in {0}": ["Fichiers sans ligne dans {0}"],
  "Rows of {0} with no document": ["Lignes de {0} sans document"],
  "Rows of {0} with no file": ["Lignes de {0} sans fichier"],
  "Files skipped": ["Fichiers ignorés"],
  "Files skipped as they have no field of text": ["Fichiers ignorés, faute d’un champ de texte"],
  "Broken files skipped": ["Fichiers abîmés, ignorés"],
  "Broken records skipped": ["Enregistrements abîmés, ignorés"],
  "Damaged files, of which the rest was skipped": ["Fichiers abîmés, dont la fin est ignorée"],
  "Records skipped as they are not valid {0} (see `{1}`)": [
    "Enregistrements ignorés, car ils ne sont pas en {0} (voir --encoding)",
  ],
  "Inputs whose format was told by content": ["Entrées dont le format a été déduit du contenu"],
  "Text files that look like {0}, whose markup was read as text{1}": [
    "Fichiers qui ressemblent à du {0}, et dont les balises sont lues comme du texte (voir --input-format)",
    "Text files that look like {0}, whose markup was read as text (see --input-format)",
  ],
  "Files read as {0}, with no fields{1}": [
    "Fichiers lus sans champs (voir --input-format)",
    "Files read as {0}, with no fields (see --input-format)",
  ],
  "Files read without Project Gutenberg's header and licence (see `{0}`)": [
    "Fichiers lus sans l’en-tête ni la licence du Projet Gutenberg",
  ],
  "Files whose text field was chosen among others (see `{0}`)": [
    "Fichiers dont le champ de texte a été choisi parmi d’autres (voir --text-field)",
  ],
  "JSON objects that were read as the records within them": ["Objets JSON dont on a lu les enregistrements"],
  "Tables with a title that was passed over": ["Tableaux dont le titre est ignoré"],
  "Tables read as having no header (see `{0}`)": ["Tableaux lus sans en-tête (voir --header)"],
  "Tables whose first row was taken for a header (see `{0}`)": [
    "Tableaux dont la première ligne sert d’en-tête (voir --header)",
  ],
  "Tab-separated cells whose quotes were taken to enclose them (see `{0}`)": [
    "Cellules dont les guillemets ont été ôtés (voir --quoting)",
  ],
  "Rows whose opening quote was read as text, since a row follows (see `{0}`)": [
    "Lignes dont le guillemet ouvrant est lu comme du texte (voir --quoting)",
  ],
  "Workbooks of which one sheet was read (see `{0}`)": ["Classeurs dont une seule feuille est lue (voir --sheet)"],
  "Messages with a wrong or unknown charset, read as far as possible": [
    "Messages à l’encodage faux ou inconnu, lus au mieux",
  ],
  "Pages with a wrong or unknown charset, read as far as possible": [
    "Pages à l’encodage faux ou inconnu, lues au mieux",
  ],
  "Records passed over as they hold no page, such as images and redirects": [
    "Enregistrements sans page, tels qu’images et redirections, ignorés",
  ],
  "PDF pages with no text layer, which are blank or scans": ["Pages de PDF sans texte, blanches ou numérisées"],
  "Parts of an EPUB left out as they are outside its reading order": [
    "Parties d’un EPUB écartées, hors de son ordre de lecture",
  ],
  "TEI works left out as they have no body": ["Œuvres TEI écartées, faute de corps"],
  "Variants with no lemma, of which the first reading was taken": [
    "Variantes sans lemme, dont la première leçon est retenue",
  ],
  "Stage directions left out of speeches": ["Didascalies ôtées des répliques"],
  "Words left out as they are in no {0}": ["Mots écartés, hors de toute partie « {0} »"],
  "Sentences in which a word has no lemma, but its form": ["Phrases où la forme d’un mot tient lieu de lemme"],
};

// Such a note's example.
export const PLACES = {
  "first: {0}": ["dont {0}"],
  "{0}, line {1}": ["{0}, ligne {1}"],
  "{0}, record {1}": ["{0}, enregistrement {1}"],
  "'{0}' in {1}": ["« {0} » dans {1}"],
};
