"""Which getters disturb the desktop, so that the gate must not run them while the agent is at work."""

import re
from collections.abc import Mapping
from typing import Any

from donegate.desktops.getters import GETTERS

_DISTURBING_COMMAND = re.compile(
    r"\b(pyautogui|pynput|[xy]dotool|wmctrl|sendkeys|[px]?kill|killall|taskkill|stop-process)\b", re.IGNORECASE
)
_ONLY_LOOK = frozenset(
    """
    accessibility_tree active_hours_of_user_to_not_interrupt_for_windows_updates active_tab_url_parse
    active_url_from_accessTree all_png_file_names are_all_images_tagged are_files_sorted_by_modified_time
    audio_in_slide background_image_in_slide bookmarks chrome_color_scheme chrome_font_size chrome_language
    conference_city_in_order content_from_vm_file cookie_data data_delete_automacally data_delete_automacally_from_edge
    default_browser default_search_engine default_search_engine_from_edge default_video_player desktop_background
    edge_default_download_folder edge_font_size edge_home_page enable_do_not_track enable_do_not_track_from_edge
    enable_enhanced_safety_browsing enable_enhanced_safety_browsing_from_edge enable_safe_browsing enabled_experiments
    favorites find_installed_extension_name find_unpacked_extension_path gimp_config_file googledrive_file history
    history_for_edge image_dimension_matches_input is_all_docx_in_archive is_details_view
    is_directory_read_only_for_user is_file_desktop is_file_hidden is_file_saved_desktop is_files_moved_downloads
    is_red_circle_present_on_canvas list_directory macys_product_url_parse new_startup_page night_light_state
    profile_name profile_name_from_edge rule_relativeTime shortcuts_on_desktop storage_sense_run_frequency
    system_notifications system_timezone time_diff_range url_dashPart url_path_parse url_shortcuts_on_desktop
    validate_pwa_installed vlc_config vlc_playing_info vm_active_window_title vm_command_error
    vm_file_exists_in_desktop vm_folder_exists_in_documents vm_library_folders vm_screen_size vm_terminal_output
    vm_wallpaper vm_window_size zipped_folder_in_desktop
    """.split()  # noqa: SIM905
)
"""Getters of OSWorld and WAA whose source only reads. The others press keys, kill, or start or steer the browser."""


def disturbs(spec: Mapping[str, Any]) -> bool:
    """One that we don't know may do anything. A metric can't, since it is given only values."""
    ours = GETTERS.get(spec["type"])
    by_name = ours.side_effects if ours else spec["type"] not in _ONLY_LOOK
    return by_name or bool(_DISTURBING_COMMAND.search(str(spec.get("command", "")).replace("\\n", " ")))
