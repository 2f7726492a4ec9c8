// The library's errors and notes that the page's own controls lead to. Each is given as the library
// words it, with {0} for what varies, and then as the page does: its advice suits the page.

export const MESSAGES = {
  "{0} is no regular expression that RE2 reads ({1}). Mend it{2}": [
    "{0} is not a regular expression ({1}). Mend it, or leave out its slashes.",
    "{0} n’est pas une expression régulière. Vérifiez ses parenthèses et ses crochets, ou ôtez ses barres obliques.",
  ],
  "'{0}' has no words to look for.{1}": [
    "“{0}” has no word to look for. To find punctuation, start the explorer with --punctuation.",
    "« {0} » ne contient aucun mot à chercher. Pour trouver la ponctuation, lancez l’explorateur avec --punctuation.",
  ],
  "{0} is several words.{1}": [
    "{0} is several words. Give one word or pattern.",
    "{0} fait plusieurs mots. Donnez un seul mot ou motif.",
  ],
  "Found nowhere: {0}. Check{1}": ["Found nowhere: {0}.", "Aucune occurrence : {0}."],
  "Unknown field {0}. Choose from: {1}.": [
    "Unknown field {0}. Choose from: {1}.",
    "Le champ {0} n’existe pas. Choisissez parmi : {1}.",
  ],
  "Cannot read the condition {0}. Write a field{1}": [
    "Cannot read the condition {0}. Write a field, one of = != < <= > >=, and a value.",
    "La condition {0} est illisible. Écrivez un champ, un signe parmi = != < <= > >=, et une valeur.",
  ],
  "Cannot read the condition {0}. Give each{1}": [
    "Cannot read the condition {0}. Add each condition on its own, and quote a value that holds <, > or =.",
    "La condition {0} est illisible. Ajoutez les conditions une à une, et mettez entre guillemets droits une valeur qui contient <, > ou =.",
  ],
  "In the condition {0}, write the date as{1}": [
    "In the condition {0}, write the date as YEAR-MONTH-DAY.",
    "Dans la condition {0}, écrivez la date ainsi : ANNÉE-MOIS-JOUR.",
  ],
  "Documents left out as they meet {0} in another case only: {1} ({2}).": [
    "Documents left out, as they meet “{0}” only with other capitals: {1}.",
    "Documents écartés, car ils ne remplissent « {0} » qu’avec d’autres majuscules : {1}.",
  ],
  "Documents left out as {0} cannot compare their {1}: {2} ({3}).": [
    "Documents left out, as “{0}” cannot compare their {1}: {2}.",
    "Documents écartés, car « {0} » ne peut comparer leur champ {1} : {2}.",
  ],
  "Documents left out, with no value in {0}: {1}.": [
    "Documents left out, with no value in {0}: {1}.",
    "Documents écartés, sans valeur dans {0} : {1}.",
  ],
  "There is no such document: the corpus has {0}.": [
    "There is no such document: the corpus has {0}.",
    "Ce document n’existe pas : le corpus en compte {0}.",
  ],
};
