from tests.support.enrolled import desk, enrolled_folder  # noqa: F401  (fixtures)
