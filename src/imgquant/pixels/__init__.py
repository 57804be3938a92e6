"""Operations on arrays of pixels that every job needs: counting, color spaces, blur and error."""
