"""Compile a synonym table for --lexicon, from your own file or a wordnet."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("synonyms", nargs="?", metavar="FILE", help="two columns: a word, and one or more of its synonyms")
    add("--output", required=True, metavar="FILE", help="the lexicon to write, such as my.lexicon")
    add("--wordnet", metavar="CODE|FILE.tab", help="a language of the Open Multilingual Wordnet, or its tab file")
    add("--language", metavar="CODE", help="the language of FILE (default: the wordnet's, or English)")
    add("--with-english", action="store_true", help="keep the built-in synonyms of the words that FILE lacks")
    add("--both-ways", action="store_true", help="let each synonym in FILE become its word too")
    add("--delimiter", metavar="CHAR", help="one character, or 'tab' (default: sniffed)")
    add("--encoding", default="utf-8", metavar="NAME", help="the encoding of FILE (default: utf-8)")
    add("--bad-rows", default="stop", metavar="stop|skip", help="stop at a malformed row of FILE, or skip it")


def main(args: argparse.Namespace) -> int:
    import numpy as np

    from varitext.config.reading import ReadOptions
    from varitext.languages import get_language
    from varitext.lexicon import compiling

    compiling.check_output(args.output)
    compiled = compiling.compile_lexicon(
        args.synonyms,
        args.wordnet,
        language=args.language,
        with_english=args.with_english,
        both_ways=args.both_ways,
        reading=ReadOptions(delimiter=args.delimiter, encoding=args.encoding, bad_rows=args.bad_rows),
    )
    compiling.save(compiled, args.output)
    table = compiled.tables["natural"]
    words, name = np.count_nonzero(np.diff(table.first)), get_language(table.language).name
    print(f"Wrote {args.output} ({name}): words {words:,}, synonyms {len(table.synonym):,}.", *compiled.notes, sep="\n")
    return 0
