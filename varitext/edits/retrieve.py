"""Real texts from --unlabelled, which a teacher labels. `varitext.classifier` holds the method."""

from varitext.edits import ClassEdit


class Retrieve(ClassEdit, name="retrieve"):
    pass
