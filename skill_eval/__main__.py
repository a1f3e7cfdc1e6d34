from skill_eval.cli import main

main()
