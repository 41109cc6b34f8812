# Puts scdoc's output in the form that `mandoc -T lint` asks for: a title in capitals, no empty
# paragraph, and text lines of at most 80 bytes.

function fold(line,    at) {
    while (length(line) > 78 && match(substr(line, 1, 78), /.*[^\\ ] /)) {
        at = RLENGTH
        print substr(line, 1, at - 1)
        line = substr(line, at + 1)
        sub(/^ */, "", line)
        sub(/^[.']/, "\\\\\\&&", line)
    }
    print line
}

/^\.TH / { $2 = toupper($2) }

# A paragraph break is held back until something follows that needs it.
/^\.PP?$/ { held = !after_heading; next }
/^\.(TH|SH|SS) / { held = 0; after_heading = 1; print; next }
/^\.RE/ { print; next }
held { print ".PP" }
{ held = after_heading = 0 }

/^\.nf/ { verbatim = 1 }
/^\.fi/ { verbatim = 0 }
verbatim || /^[.']/ { print; next }
{ fold($0) }
