"""How options are read, the same for every command and for the pytest plug-in."""

from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, CycloptsError, Parameter

from donegate.errors import InputError

if TYPE_CHECKING:
    from donegate.runs.settings import Settings


def new_app(**options: Any) -> App:
    return App(
        name="donegate",
        default_parameter=Parameter(negative=(), consume_multiple=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
        **options,
    )


def call(app: App, arguments: list[str]) -> Any:
    try:
        return app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise InputError(str(error)) from None


def settings_from(arguments: list[str]) -> "Settings":
    from donegate.runs.settings import Settings

    def read(*, settings: Annotated[Settings | None, Parameter(name="*")] = None) -> Settings:
        return settings or Settings()

    settings: Settings = call(new_app(default_command=read), arguments)
    return settings
